#include "predictor/surrogate.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/projection.h"
#include "predictor/gradients.h"
#include "predictor/store.h"
#include "predictor/training.h"
#include "runtime/require.h"
#include "statistics/weighted.h"

namespace lsgdr::predictor {
namespace {

// The gradients' own axes get a term when there are this many runs for each.
constexpr Index kRunsPerAxis = 3;
// The logarithm is tried on this many runs, or this many for each input. It is taken if it lowers
// the held-out error to the third, and leaves so little that a median can pass for a mean.
constexpr Index kPilotRuns = 48;
constexpr Index kPilotRunsEach = 4;
constexpr double kLogarithmError = 0.8;
constexpr double kMostLogarithmicMiss = 0.05;

Sample SampleOf(const Rows& runs, std::uint64_t seed, Context& context) {
  const Data data = runs.AsData();
  const Survey survey = SurveyData(data, kLeastRows, context, {"gradient"});
  return DrawSample(data, survey, SamplingFor(data, survey, seed), context);
}

Problem SimulatedProblem(const Sample& sample, std::uint64_t seed, Context& context) {
  Problem problem(sample, kAuto, seed, context);
  problem.simulated = true;
  return problem;
}

Rows Logarithm(Rows runs) {
  for (auto& [name, gradients] : runs.extras) gradients.array().colwise() /= runs.y.col(0).array();
  runs.y = runs.y.array().log();
  return runs;
}

// Physical laws are mostly products of powers, whose logarithm is a plain sum.
bool PrefersLogarithm(const Rows& runs, std::uint64_t seed, Context& context) {
  if (!(runs.y.minCoeff() > 1e-9 * runs.y.maxCoeff())) return false;
  Rows pilot = runs.Take(
      Random(seed, 0x109)
          .Subset(runs.count(),
                  std::min(std::max(kPilotRuns, kPilotRunsEach * runs.x.cols()), runs.count())));
  pilot.extras.clear();
  if (!(pilot.y.maxCoeff() > 1.1 * pilot.y.minCoeff())) return false;
  const auto error = [&](bool logarithmic) {
    const Sample sample = SampleOf(logarithmic ? Logarithm(pilot) : pilot, seed, context);
    const Problem problem = SimulatedProblem(sample, seed, context);
    const Coordinates all{Range(sample.x.cols()), {}};
    const Tuning tuning = Tune(problem, all, problem.family.input_spread);
    const Matrix held_out = FitTerm(problem, all, tuning).held_out;
    if (!logarithmic) return problem.Error(held_out);
    const Sample plain = Exponentiated(sample);
    return SimulatedProblem(plain, seed, context).Error(Exponentiated(held_out, sample, plain));
  };
  const double logarithmic = error(true);
  return logarithmic < kMostLogarithmicMiss && logarithmic < kLogarithmError * error(false);
}

// To the terms of the values alone. It returns false, and adds nothing, if the gradients disagree.
bool AddGradientTerms(const Problem& problem, Trials& trials) {
  const Sample& sample = problem.sample;
  const Matrix gradients =
      sample.extras.at("gradient") * (sample.frame.scale / sample.frame.y_scale(0)).asDiagonal();
  Require(gradients.cwiseAbs().maxCoeff() < 1e100,
          "gradients is out of all proportion to y, but must be in the units of X and y.");
  const auto error = [&](const Trial& trial) { return problem.Error(trial.fitted.held_out); };
  const Trial& best =
      *std::min_element(trials.terms.begin(), trials.terms.end(),
                        [&](const Trial& a, const Trial& b) { return error(a) < error(b); });
  if (GradientsDisagree(sample, gradients,
                        best.fitted.term.Gradients(sample.x.transpose(), 0).transpose(),
                        error(best)))
    return false;

  const Index inputs = sample.x.cols();
  Trial joint = TryWithGradients(problem, kInputs, Matrix::Identity(inputs, inputs), gradients);
  // Gradients with a bias, as an adjoint solver's may have, can do worse than none.
  for (Trial& trial : trials.terms) {
    if (trial.role == kInputs && error(joint) < error(trial)) std::swap(trial, joint);
  }
  const Spectrum spectrum(MeanSquare(gradients, sample.weights));
  const Index rank = (spectrum.values.array() > 1e-12 * spectrum.values(0)).count();
  if (inputs > 1 && rank > 0 && kRunsPerAxis * rank <= sample.count()) {
    Trial reduced =
        TryWithGradients(problem, kReduced, spectrum.vectors.leftCols(rank).transpose(), gradients);
    if (error(reduced) < kRotatedError * trials.LeastError(problem))
      trials.terms.push_back(std::move(reduced));
  }
  return true;
}

}  // namespace

Surrogate FitSurrogate(const Rows& runs, std::uint64_t seed, Context& context) {
  const bool logarithmic = PrefersLogarithm(runs, seed, context);
  Rows fitted = logarithmic ? Logarithm(runs) : runs;
  const Sample sample = SampleOf(fitted, seed, context);
  const Problem problem = SimulatedProblem(sample, seed, context);
  const Index inputs = sample.x.cols();
  fitted.extras.clear();
  const Data data = fitted.AsData();
  Trials trials;
  TryLinear(data, problem, trials);
  TryInputs(problem, true, trials);
  const bool used_gradients = !sample.extras.empty() && AddGradientTerms(problem, trials);
  const double error = trials.LeastError(problem);
  if (!used_gradients && error > kNegligibleError) {
    AdaptiveOptions options;
    options.seed = seed;
    const AdaptiveModel reduction = Fit(data, options, context.Nested());
    TryReduction(problem, Findings(reduction, options, inputs), options, Metric::kAuto, trials);
  }
  if (inputs <= kFewInputs) trials.inputs = Range(inputs);
  trials.logarithmic = logarithmic;
  Archive model = NewModel("kernel_regressor", runs.x.cols());
  StorePredictor(data, problem, std::move(trials), InputsOf(sample), model);
  const double unexplained = std::min(model.Number("predictor.unexplained"), 1.0);
  return {Predictor(Model(std::move(model))), unexplained, used_gradients};
}

}  // namespace lsgdr::predictor
