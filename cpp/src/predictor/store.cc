#include "predictor/store.h"

#include <algorithm>
#include <limits>
#include <string>
#include <utility>

#include "model/ending.h"
#include "predictor/all_rows.h"
#include "predictor/calibration.h"
#include "predictor/count_distribution.h"
#include "predictor/distribution.h"
#include "runtime/require.h"
#include "statistics/weighted.h"

namespace lsgdr::predictor {
namespace {

// A model that explains less than this share of the variance has no skill to speak of.
constexpr double kLeastSkill = 0.01;
constexpr double kNoLeast = std::numeric_limits<double>::lowest();
// While other terms have a part in the stack.
constexpr double kMostCurvedShare = 0.9;

// From a column for each encoded target to one for each of y's, in the caller's units.
Matrix InCallerUnits(const OutcomeUnits& outcomes, const Matrix& weights) {
  Matrix expanded = Matrix::Zero(weights.rows(), outcomes.centres.size());
  for (Index t = 0; t < weights.cols(); ++t)
    expanded.col(outcomes.columns[t]) = outcomes.units(t) * weights.col(t);
  return expanded;
}

void StoreTerms(const Problem& problem, Blend& blend, Archive& part, Archive& model) {
  for (Trial& trial : blend.terms) {
    Term& term = trial.fitted.term;
    term.Scale(blend.credence * blend.shares(trial.role));
    term.weights = InCallerUnits(problem.outcomes, term.weights);
    term.tilts *= problem.outcomes.units(0);
    part.SetPart(std::string(kRoleNames[trial.role]) + ".", term.ToArchive());
    if (trial.settled) continue;
    Record(model, {"unsettled_kernel",
                   Join("The search for the kernel of the term '", kRoleNames[trial.role],
                        "' met its cap on rounds, and the best kernel so far was kept.")});
  }
}

void StoreCurves(const Problem& problem, std::vector<Archive> terms, double factor, Archive& part) {
  for (std::size_t t = 0; t < terms.size() && factor > 0; ++t) {
    const Matrix weights = factor / static_cast<double>(terms.size()) * terms[t].Array("weights");
    terms[t].Set("weights",
                 problem.has_identity_link() ? InCallerUnits(problem.outcomes, weights) : weights);
    part.SetPart(Join("curves", t, "."), terms[t]);
  }
}

// Zero for a target that is never negative. The held-out values are raised to it.
Vector LeastMeans(const Problem& problem, Matrix& held_out) {
  const Frame& frame = problem.sample.frame;
  Vector least = Vector::Constant(frame.y_mean.size(), kNoLeast);
  // A simulator's surrogate is used for its gradient, which would jump.
  for (Index t = 0; t < held_out.cols() && !problem.simulated; ++t) {
    const double zero = -frame.y_mean(frame.y_columns[t]) / frame.y_scale(t);
    if (problem.targets.col(t).minCoeff() < zero - 1e-9) continue;
    least(frame.y_columns[t]) = 0;
    held_out.col(t) = held_out.col(t).cwiseMax(zero);
  }
  return least;
}

// Brings the blend up to date with the stack. `means` are as in FitCalibration.
void StoreStack(const Problem& problem, const Trials& trials, const Vector& means, Blend& blend,
                Archive& part) {
  const Calibration stack = FitCalibration(
      problem,
      {blend.held_out, trials.discriminants ? trials.discriminants->held_out : Matrix(),
       trials.curves.held_out},
      means);
  part.Set("calibration", stack.parts);
  part.Set("least", Vector::Zero(means.size()));
  StoreCurves(problem, trials.curves.terms, stack.curves, part);
  if (trials.discriminants && stack.discriminants > 0) {
    Term term = trials.discriminants->term;
    term.Scale(stack.discriminants);
    part.SetPart("discriminants.", term.ToArchive());
  }
  if (!stack.uses_scores()) blend.terms.clear();
  Vector shares = stack.uses_scores() ? blend.shares : Vector::Zero(kRoles);
  // The curves' factor is their share, as they would be calibrated on their own at 1.
  const double curved = stack.uses_scores() ? std::min(stack.curves, kMostCurvedShare)
                        : stack.curves > 0  ? 1
                                            : 0;
  if (!stack.uses_scores() && stack.discriminants > 0) shares(kReduced) = 1;
  shares *= 1 - curved;
  shares(trials.curves.role) += curved;
  part.Set("blend", shares);
  blend.held_out = stack.held_out;
  if (problem.counts == nullptr) return;
  const Frame& frame = problem.sample.frame;
  part.SetCount("exponential", 1);
  part.SetPart("counts.",
               CountDistribution::Fit(problem,
                                      (frame.y_mean(0) + frame.y_scale(0) * stack.held_out.array())
                                          .max(1e-12 * frame.y_mean(0)),
                                      trials.family));
}

// The shares of the held-out skill that the directions, and curves, would keep on their own.
void StoreSkill(const Problem& problem, const Trials& trials, const Matrix& held_out,
                Archive& part) {
  const double variance = problem.Error(0 * held_out);
  const double explained = variance - problem.Error(held_out);
  part.SetNumber("unexplained", 1 - explained / variance);
  if (explained <= kLeastSkill * variance) return;
  const auto store = [&](const char* name, const Matrix& values) {
    part.SetNumber(name, std::clamp((variance - problem.Error(values)) / explained, 0.0, 1.0));
  };
  if (trials.reduced.size() > 0) {
    const Signals own{trials.reduced,
                      trials.discriminants ? trials.discriminants->held_out : Matrix()};
    store("sufficiency",
          problem.has_identity_link()
              ? trials.reduced
              : FitCalibration(problem, own, Vector::Ones(held_out.cols())).held_out);
  }
  if (!trials.curves.terms.empty() && !trials.terms.empty())
    store(trials.curves.role == kReduced ? "sufficiency" : "curved_sufficiency",
          problem.MeansFrom(trials.curves.held_out));
}

Matrix Exponentials(const Matrix& values, const Frame& frame) {
  return (frame.y_mean(0) + frame.y_scale(0) * values.array()).min(700.0).exp();
}

// The distribution is always that of y itself.
void StoreDistribution(const Problem& problem, Blend blend, const Trials& trials, Archive& part) {
  const Sample& sample = problem.sample;
  if (trials.logarithmic) part.SetCount("exponential", 1);
  const Mean mean(part, sample.x.cols(), 0);
  if (!trials.logarithmic) {
    part.SetPart("distribution.", Distribution::Fit(problem, blend, trials, mean));
    return;
  }
  const Sample plain = Exponentiated(sample);
  blend.held_out = Exponentiated(blend.held_out, sample, plain);
  const Problem original(plain, problem.centres, problem.seed, problem.context);
  part.SetPart("distribution.", Distribution::Fit(original, blend, trials, mean));
}

}  // namespace

Sample Exponentiated(const Sample& logarithms) {
  Sample plain = logarithms;
  plain.y = Exponentials(logarithms.y, logarithms.frame);
  const Moments moments = WeightedMoments(plain.y.col(0), plain.weights / plain.weights.sum());
  plain.frame.y_mean(0) = moments.mean;
  plain.frame.y_scale(0) = moments.deviation;
  plain.frame.StandardiseTarget(plain.y);
  return plain;
}

Matrix Exponentiated(const Matrix& values, const Sample& logarithms, const Sample& plain) {
  return (Exponentials(values, logarithms.frame).array() - plain.frame.y_mean(0)) /
         plain.frame.y_scale(0);
}

Archive InputsOf(const Sample& sample) {
  Archive inputs;
  inputs.SetIndices("columns", sample.frame.columns);
  inputs.Set("mean", TakeRows(sample.frame.mean, sample.frame.columns));
  inputs.Set("scale", sample.frame.scale);
  return inputs;
}

void StorePredictor(const Data& data, const Problem& problem, Trials trials, Archive inputs,
                    Archive& model) {
  const Sample& sample = problem.sample;
  Blend blend = ChooseBlend(problem, trials);
  Vector means = problem.outcomes.centres;
  if (!sample.whole) {
    std::vector<FittedTerm*> partial;
    for (Trial& trial : blend.terms) {
      if (trial.fitted.whitener.size() > 0) partial.push_back(&trial.fitted);
    }
    means +=
        InCallerUnits(problem.outcomes, FitAllRows(data, problem, partial).transpose()).transpose();
  }

  Archive part = std::move(inputs);
  part.Set("intercepts", problem.outcomes.centres);
  if (!problem.has_identity_link()) StoreStack(problem, trials, means, blend, part);
  StoreTerms(problem, blend, part, model);
  if (problem.has_identity_link()) {
    part.Set("blend", blend.shares);
    if (!trials.curves.terms.empty())
      StoreCurves(problem, trials.curves.terms, blend.credence * blend.shares(trials.curves.role),
                  part);
    part.Set("least", LeastMeans(problem, blend.held_out));
    StoreDistribution(problem, blend, trials, part);
  }
  StoreSkill(problem, trials, blend.held_out, part);
  for (const Diagnostic& diagnostic : trials.diagnostics) Record(model, diagnostic);
  model.SetPart("predictor.", part);
  model.SetCount("classes", sample.classes);
}

}  // namespace lsgdr::predictor
