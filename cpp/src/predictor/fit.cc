// The two fits: checks, the reduction, and which terms are tried.
#include "familiarity/fit.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "data/input_warps.h"
#include "linalg/interrupt.h"
#include "model/ending.h"
#include "predictor/curved.h"
#include "predictor/importances.h"
#include "predictor/linear.h"
#include "predictor/store.h"
#include "predictor/training.h"
#include "predictor/wide.h"
#include "runtime/require.h"

namespace lsgdr {
namespace predictor {
namespace {

// Data with more columns than kLargestGram gets a kernel on all inputs only if it has at most this
// many values.
constexpr Index kSmallValues = Index{1} << 20;
constexpr Index kMostClasses = 1000;
// Where more inputs than this share the signal, as in embeddings, curves take most of the time and
// gain about 1%.
constexpr std::size_t kMostDenseCurves = 100;

void CheckOptions(const Data& data, Index centres) {
  RequireTarget(data);
  Require(centres == kAuto || centres >= 1, "n_centers is ", centres,
          ", but must be at least 1, or automatic.");
  Require(data.schema().classes <= kMostClasses, "y has ", data.schema().classes,
          " classes, but may have at most ", kMostClasses, ". Use a regressor for numbers.");
}

void CheckMemory(const Training& training, Index centres) {
  const Schema& schema = training.data().schema();
  const auto count = static_cast<double>(std::min(
      {centres == kAuto ? kMostAutoCentres : centres, training.survey().rows, kMostSampleRows}));
  const auto outputs = static_cast<double>(std::max(schema.targets, schema.classes));
  RequireMemory(count * (8 * count + 4096) + 40 * count * outputs, "n_centers=", count, " with ",
                outputs, " output(s)");
}

std::string Kind(const char* family, const Data& data) {
  return family + std::string(data.schema().classes > 0 ? "_classifier" : "_regressor");
}

// A sample's problem, and the data that passes read for it. Kernels see counts as rates.
struct Posed {
  Posed(const Data& rows, const Sample& sample, Index centres, std::uint64_t seed, Context& context)
      : rates(rows.schema().exposure ? std::optional(RatesOf(sample)) : std::nullopt),
        data(rates ? RatesOf(rows, context) : rows),
        problem(rates ? *rates : sample, centres, seed, context, rates ? &sample : nullptr) {}

  std::optional<Sample> rates;
  Data data;
  Problem problem;
};

// Stores the predictor with its importances. `support` is among the sample's columns.
void Finish(const Training& training, const Posed& posed, Trials trials, Archive inputs,
            const Indices& support, Archive& model) {
  const Problem& problem = posed.problem;
  for (const Diagnostic& diagnostic : training.diagnostics()) Record(model, diagnostic);
  const bool holds_rows = !trials.terms.empty();
  StorePredictor(posed.data, problem, std::move(trials), std::move(inputs), model);
  const Archive part = model.Part("predictor.");
  const Frame& frame = training.survey().frame;
  const Vector importances = Importances(problem, part, support, frame.Expand(frame.scale));
  if (problem.family.measured)
    model.Set("predictor.unknown_variances", UnknownVariances(problem, part, importances));
  familiarity::Remember(
      {training.survey(), problem.sample, part.IndicesBelow("columns", importances.size()),
       importances / std::max(problem.free_targets(), 1.0), holds_rows, problem.seed},
      problem.context, model);
  if (importances.sum() == 0 && model.Has("importances")) return;
  // Where many inputs share a signal, as in a dense fit, no one of them need be significant.
  const bool tested = model.Has("q_values") && model.Count("dense") == 0;
  model.Set("importances",
            Shares(problem, part, importances, tested ? model.Array("q_values") : Matrix(0, 1),
                   training.InputsAmong(Range(importances.size()))));
}

// The prediction from a fitted reduction.
class SdrFit {
 public:
  SdrFit(Training& training, const SdrPredictorOptions& options, const AdaptiveOptions& reducing,
         const AdaptiveModel& reduction, Context& context)
      : training_(training),
        options_(options),
        reducing_(reducing),
        reduction_(reduction),
        context_(context),
        findings_(reduction, reducing, training.survey().frame.scale.size()),
        model_(reduction.archive()) {
    model_.SetText("kind", Kind("sdr", training.data()));
    trials_.family = options.family;
    // The warps are learned once.
    reducing_.warp_inputs = false;
    context.Stage(0.65);
  }

  Archive OnAllColumns() && {
    const Sample& sample = training_.sample();
    Posed posed(training_.data(), sample, options_.centres, options_.seed, context_);
    Problem& problem = posed.problem;
    problem.inputs = training_.InputsAmong(sample.frame.columns);
    // Curved directions with no bend are straight ones, whose kernel is the better link.
    const bool curved = options_.directions == Directions::kCurved &&
                        options_.metric != Metric::kInputs &&
                        (reduction_.bends().rows > 0 || options_.metric == Metric::kReduced);
    const bool diffuse = findings_.dense && problem.inputs.size() > kMostDenseCurves;
    if (curved) {
      trials_.curves = TryCurvedReduction(problem, reduction_);
    } else if (options_.metric != Metric::kReduced && !diffuse && SuitsCurves(problem)) {
      trials_.curves = TryCurves(problem);
    }
    if (options_.metric != Metric::kReduced) {
      TryLinear(posed.data, problem, trials_);
      if (sample.x.cols() <= kLargestGram || sample.x.size() <= kSmallValues)
        TryInputs(problem, true, trials_);
    }
    if (curved && !trials_.curves.terms.empty()) findings_.components.setZero();
    return Complete(posed, findings_, InputsOf(sample));
  }

  Archive OnFewColumns() && {
    const Data& data = training_.data();
    const Survey& survey = training_.survey();
    const bool with_linear = options_.metric != Metric::kReduced;
    const Narrowed narrowed = Narrow(
        data, survey, findings_, with_linear && !data.schema().exposure, options_.seed, context_);
    if (with_linear && narrowed.predictions == 0)
      Record(model_, {"no_linear_term",
                      "There are too many inputs and outputs to fit a linear term on all inputs."});
    const bool varies = narrowed.table.x.cols() > 0 && !narrowed.table.x.isZero(0);
    const Data table = varies ? narrowed.table.AsData() : data;
    SampleOptions sampling;
    sampling.least_rows = 2;
    sampling.seed = options_.seed;
    sampling.most_rows = varies && table.schema().group ? kMostGroupedRows : kMostSampleRows;
    if (!varies) sampling.columns = Indices();
    const Sample sample =
        DrawSample(table, varies ? SurveyData(table, 2, context_, survey.frame.extras) : survey,
                   sampling, context_);
    Posed posed(table, sample, options_.centres, options_.seed, context_);
    Archive inputs = InputsOf(sample);
    Indices columns;
    Indices products;
    for (const Index column : sample.frame.columns) {
      const Index product = column - static_cast<Index>(narrowed.columns.size());
      if (product < 0) columns.push_back(narrowed.columns[column]);
      if (product >= 0) products.push_back(product);
    }
    posed.problem.inputs = training_.InputsAmong(columns);
    inputs.SetIndices("columns", columns);
    if (!products.empty()) {
      inputs.Set("projection", TakeRows(narrowed.projection, products));
      inputs.Set("origin", survey.frame.mean);
    }
    if (varies && narrowed.predictions > 0)
      trials_.terms.push_back(LinearTrial(narrowed, survey, posed.problem));
    for (double& column : adjusted_ = ToEigen(reducing_.adjust_for).reshaped()) {
      column = static_cast<double>(
          std::find(narrowed.columns.begin(), narrowed.columns.end(), static_cast<Index>(column)) -
          narrowed.columns.begin());
    }
    reducing_.adjust_for = ViewOf(adjusted_);
    return Complete(posed, narrowed.findings, std::move(inputs));
  }

 private:
  Archive Complete(const Posed& posed, const Findings& findings, Archive inputs) {
    const Problem& problem = posed.problem;
    context_.Stage(0.85);
    reducing_.directions = Directions::kLinear;
    TryReduction(problem, findings, reducing_, options_.metric, trials_);
    const Index count = problem.sample.x.cols();
    if (options_.metric != Metric::kReduced && findings.products == 0 && count <= kFewInputs)
      trials_.inputs = Range(count);
    context_.Stage(1);
    const Vector adjusted_importances = model_.Array("importances");
    Finish(training_, posed, std::move(trials_), std::move(inputs),
           findings.Supported(problem.sample.frame.columns), model_);
    // These are of what the inputs add to the columns that are adjusted for.
    if (options_.adjust_for.rows > 0) model_.Set("importances", adjusted_importances);
    return std::move(model_);
  }

  Training& training_;
  const SdrPredictorOptions& options_;
  AdaptiveOptions reducing_;
  const AdaptiveModel& reduction_;
  Context& context_;
  Findings findings_;
  Archive model_;
  Trials trials_;
  Vector adjusted_;  // Among the columns of a narrowed table.
};

}  // namespace
}  // namespace predictor

Predictor Fit(const Data& data, const SdrPredictorOptions& options, const Execution& execution) {
  using namespace predictor;
  CheckOptions(data, options.centres);
  Context context(execution);
  const Interruptible interruptible(context);
  context.Stage(0.02);
  Training training(data, options.family, options.inputs, options.seed, context);
  CheckMemory(training, options.centres);
  context.Stage(0.4);
  AdaptiveOptions reducing;
  reducing.components = options.components;
  reducing.seed = options.seed;
  reducing.inputs = options.inputs;
  reducing.loadings = options.loadings;
  reducing.warp_inputs = options.warp_inputs;
  reducing.directions = options.directions;
  reducing.adjust_for = options.adjust_for;
  const AdaptiveModel reduction = Fit(training.data(), reducing, context.Nested());
  if (reduction.input_warps().rows > 0) training.Warp(reduction.archive().Array(kInputWarps));
  SdrFit fit(training, options, reducing, reduction, context);
  return Predictor(Model(CanHold(training.survey()) ? std::move(fit).OnAllColumns()
                                                    : std::move(fit).OnFewColumns()));
}

Predictor Fit(const Data& data, const KernelPredictorOptions& options, const Execution& execution) {
  using namespace predictor;
  CheckOptions(data, options.centres);
  Context context(execution);
  const Interruptible interruptible(context);
  context.Stage(0.05);
  Training training(data, options.family, options.inputs, options.seed, context);
  CheckMemory(training, options.centres);
  const Sample& sample = training.sample();
  Posed posed(training.data(), sample, options.centres, options.seed, context);
  posed.problem.inputs = training.InputsAmong(sample.frame.columns);
  context.Stage(0.8);
  Trials trials;
  trials.family = options.family;
  if (options.learn_scales && CanHold(training.survey()))
    TryLinear(posed.data, posed.problem, trials);
  TryInputs(posed.problem, options.learn_scales, trials);
  trials.inputs = Range(sample.x.cols());
  context.Stage(1);
  Archive model = NewModel(Kind("kernel", data), data.schema().features);
  Finish(training, posed, std::move(trials), InputsOf(sample), {}, model);
  return Predictor(Model(std::move(model)));
}

}  // namespace lsgdr
