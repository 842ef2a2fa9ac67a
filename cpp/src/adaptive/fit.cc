// From the data to the model: screen, sample, search, test, and carry the result to all rows.
#include <algorithm>
#include <cmath>
#include <optional>

#include "adaptive/dependence.h"
#include "adaptive/store.h"
#include "model/projection.h"
#include "runtime/require.h"
#include "screening/screening.h"
#include "target/stored_link.h"

namespace lsgdr {
namespace adaptive {
namespace {

constexpr Index kLeastRows = 5;
constexpr Index kMostTargets = 100;

void CheckOptions(const Data& data, const AdaptiveOptions& options) {
  RequireTarget(data);
  RequireComponents(options.components, data.schema().features);
  Require(data.schema().targets <= kMostTargets, "y has ", data.schema().targets,
          " columns, but may have at most ", kMostTargets,
          ". Pass its leading principal components.");
  Require(options.centres >= 1, "n_centers is ", options.centres, ", but must be at least 1.");
  Require(options.tuning_rows >= kLeastRows, "tuning_rows is ", options.tuning_rows,
          ", but must be at least ", kLeastRows, ".");
  const Index features = data.schema().features;
  const ConstMatrixView inputs = options.inputs;
  Require(inputs.cols == 0 || (inputs.rows == features && inputs.cols == 1), "inputs is ",
          inputs.rows, " x ", inputs.cols, ", but must be ", features, " x 1 to match X.");
  for (Index j = 0; j < inputs.rows * inputs.cols; ++j) {
    Require(inputs(j) >= 0 && inputs(j) < static_cast<double>(features) &&
                inputs(j) == std::floor(inputs(j)),
            "inputs holds ", inputs(j), ", but must hold whole numbers below ", features, ".");
  }
}

// Screens the inputs if there are too many to fit a loading to each: each needs three rows, or
// eight if there are over a hundred.
std::optional<Screening> ScreenIfWide(const Data& data, const Survey& survey,
                                      const AdaptiveOptions& options, Context& context) {
  const double rows = std::min(survey.effective_rows, static_cast<double>(options.tuning_rows));
  // The slack keeps rounding in the weights from moving a shape across a limit.
  const auto allowed = [&](double rows_each, double cap) {
    return std::min(rows / (rows_each - 1e-3), cap);
  };
  const auto most = static_cast<Index>(std::max({10.0, allowed(3, 100), allowed(8, 500)}));
  if (static_cast<Index>(survey.frame.columns.size()) <= std::max(most, options.components))
    return std::nullopt;
  ScreeningOptions screening;
  screening.least_kept = std::max(screening.least_kept, options.components);
  screening.most_kept = std::max(most, screening.least_kept);
  screening.seed = options.seed;
  screening.inputs = InputOfColumn(options);
  return ScreenInputs(data, survey, screening, context);
}

Sample SampleFor(const Data& data, const Survey& survey, const std::optional<Screening>& screening,
                 const AdaptiveOptions& options, Context& context) {
  SampleOptions sampling;
  sampling.most_rows = options.tuning_rows;
  sampling.seed = options.seed;
  if (screening) sampling.columns = screening->kept;
  const auto rows = static_cast<double>(std::min(options.tuning_rows, survey.rows));
  const double centres = std::min(static_cast<double>(options.centres), rows);
  RequireMemory(centres * (4 * rows + 8 * centres), "n_centers=", options.centres,
                " with tuning_rows=", options.tuning_rows);
  Sample sample = DrawSample(data, survey, sampling, context);
  Require(sample.effective_rows >= 2, "sample_weight is so uneven that the rows count as ",
          sample.effective_rows,
          ", but they must count as at least 2: (sum of weights)^2 / sum of squared weights.");
  return sample;
}

Archive FitModel(const Data& data, const AdaptiveOptions& options, Context& context) {
  context.Stage(0.1);
  const Survey survey = SurveyData(data, kLeastRows, context, {"event", "group"});
  const std::optional<Screening> screening = ScreenIfWide(data, survey, options, context);
  const Sample sample = SampleFor(data, survey, screening, options, context);
  context.Stage(sample.whole ? 1 : 0.4);
  Problem problem(sample, options, screening ? screening->searched : sample.x.cols(), context);
  const Findings findings = Search(problem);

  Archive model = NewModel("adaptive", data.schema().features);
  model.SetCount("classes", data.schema().classes);
  model.SetCount("censored", data.schema().event ? 1 : 0);
  model.SetCount("rows", survey.rows);
  model.Set("deviations", survey.frame.Expand(survey.frame.scale));
  const double log_p =
      LogDependencePValue(problem, findings.scores.minCoeff(),
                          screening ? std::optional(screening->p_any) : std::nullopt);
  if (!StoreEvidence(model, findings.scores, log_p) && options.components == kAuto) {
    const Matrix none(problem.inputs(), 0);
    StoreEstimate(model, sample.frame, {none, Vector(), {Vector::Ones(problem.inputs()), none}}, 0,
                  screening);
    StoreEnding(model, problem, {}, 0);
    return model;
  }
  const Index components =
      options.components == kAuto ? findings.chosen.dimension() : options.components;
  const auto [estimate, fit] = Conclude(data, sample, problem, findings, components);
  StoreEstimate(model, sample.frame, estimate, components, screening);
  StoreLink(model, sample.frame, fit.link, sample.x, Multiply(problem.x, fit.directions),
            problem.weights);
  StoreEnding(model, problem, fit, components);
  return model;
}

}  // namespace
}  // namespace adaptive

AdaptiveModel Fit(const Data& data, const AdaptiveOptions& options, const Execution& execution) {
  adaptive::CheckOptions(data, options);
  Context context(execution);
  return AdaptiveModel(Model(adaptive::FitModel(data, options, context)));
}

}  // namespace lsgdr
