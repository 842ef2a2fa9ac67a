// The two fits: checks, the reduction, the sample, and which terms are tried.
#include "predictor/fit.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "data/far_rows.h"
#include "data/input_warps.h"
#include "linalg/interrupt.h"
#include "model/ending.h"
#include "predictor/importances.h"
#include "predictor/linear.h"
#include "predictor/store.h"
#include "predictor/wide.h"
#include "runtime/require.h"
#include "statistics/importances.h"

namespace lsgdr {
namespace predictor {
namespace {

// The sample is as long as these allow, but no shorter than the last.
constexpr Index kMostSampleRows = 32768;
constexpr Index kMostGroupedRows = 8192;
constexpr Index kMostSampleValues = Index{3} << 20;
constexpr Index kLeastSampleRows = 512;
// Data with more columns than kLargestGram is held only if it has at most this many values, and
// gets a kernel on all inputs only if it has at most the second.
constexpr Index kMostWideValues = Index{1} << 23;
constexpr Index kSmallValues = Index{1} << 20;
constexpr Index kMostClasses = 1000;

void CheckOptions(const Data& data, Index centres) {
  RequireTarget(data);
  Require(centres == kAuto || centres >= 1, "n_centers is ", centres,
          ", but must be at least 1, or automatic.");
  Require(data.schema().classes <= kMostClasses, "y has ", data.schema().classes,
          " classes, but may have at most ", kMostClasses, ". Use a regressor for numbers.");
}

void CheckMemory(const Data& data, const Survey& survey, Index centres) {
  const auto count = static_cast<double>(
      std::min({centres == kAuto ? kMostAutoCentres : centres, survey.rows, kMostSampleRows}));
  const auto outputs = static_cast<double>(std::max(data.schema().targets, data.schema().classes));
  RequireMemory(count * (8 * count + 4096) + 40 * count * outputs, "n_centers=", count, " with ",
                outputs, " output(s)");
}

// Whether the Gram matrix of the columns, or else of all rows, can be held and factorised.
bool CanHold(const Survey& survey) {
  const Index inputs = survey.frame.scale.size();
  return inputs <= kLargestGram ||
         (survey.rows <= kLargestGram && survey.rows <= kMostWideValues / inputs);
}

std::string Kind(const char* family, const Data& data) {
  return family + std::string(data.schema().classes > 0 ? "_classifier" : "_regressor");
}

// All but the warps, which are learned once.
AdaptiveOptions Reducing(const SdrPredictorOptions& options) {
  AdaptiveOptions reducing;
  reducing.components = options.components;
  reducing.seed = options.seed;
  reducing.inputs = options.inputs;
  reducing.loadings = options.loadings;
  return reducing;
}

// The prediction from a fitted reduction.
class SdrFit {
 public:
  // `data` is as the reduction sees it, after any warps.
  SdrFit(const Data& data, const Survey& survey, const SdrPredictorOptions& options,
         const AdaptiveModel& reduction, Context& context)
      : data_(data),
        survey_(survey),
        options_(options),
        reducing_(Reducing(options)),
        context_(context) {
    findings_ = Findings(reduction, survey.frame.scale.size());
    maybe_independent_ = !reduction.summary().dependent;
    model_ = reduction.archive();
    model_.SetText("kind", Kind("sdr", data));
  }

  Archive OnAllColumns() && {
    const Sample sample = DrawForPredictor(data_, survey_, options_.seed, context_);
    Record(model_, DescribeHugeInputs(data_, survey_, sample, context_));
    Problem problem(sample, options_.centres, options_.seed, context_);
    problem.inputs = InputsAmong(sample.frame.columns);
    Trials trials;
    context_.Stage(0.65);
    if (options_.metric != Metric::kReduced) {
      TryLinear(data_, problem, trials);
      if (sample.x.cols() <= kLargestGram || sample.x.size() <= kSmallValues)
        TryInputs(problem, true, trials);
    }
    return Finish(data_, problem, findings_, std::move(trials), InputsOf(sample));
  }

  Archive OnFewColumns() && {
    context_.Stage(0.65);
    const bool with_linear = options_.metric != Metric::kReduced;
    const Narrowed narrowed =
        Narrow(data_, survey_, findings_, with_linear, options_.seed, context_);
    if (with_linear && narrowed.predictions == 0) {
      Record(model_, {"no_linear_term",
                      "There are too many inputs and outputs to fit a linear term on all inputs."});
    }
    const bool varies = narrowed.table.x.cols() > 0 && !narrowed.table.x.isZero(0);
    const Data table = varies ? narrowed.table.AsData() : data_;
    SampleOptions sampling;
    sampling.least_rows = 2;
    sampling.seed = options_.seed;
    sampling.most_rows = varies && table.schema().group ? kMostGroupedRows : kMostSampleRows;
    if (!varies) sampling.columns = Indices();
    const Sample sample = DrawSample(
        table, varies ? SurveyData(table, 2, context_, {"group"}) : survey_, sampling, context_);
    Problem problem(sample, options_.centres, options_.seed, context_);
    Archive inputs = InputsOf(sample);
    Indices columns;
    Indices products;
    for (const Index column : sample.frame.columns) {
      const Index product = column - static_cast<Index>(narrowed.columns.size());
      if (product < 0) columns.push_back(narrowed.columns[column]);
      if (product >= 0) products.push_back(product);
    }
    problem.inputs = InputsAmong(columns);
    inputs.SetIndices("columns", columns);
    if (!products.empty()) {
      inputs.Set("projection", TakeRows(narrowed.projection, products));
      inputs.Set("origin", survey_.frame.mean);
    }
    Trials trials;
    if (varies && narrowed.predictions > 0)
      trials.terms.push_back(LinearTrial(narrowed, survey_, problem));
    return Finish(table, problem, narrowed.findings, std::move(trials), std::move(inputs));
  }

 private:
  std::vector<Indices> InputsAmong(const Indices& columns) const {
    Indices numbers(reducing_.inputs.cols > 0 ? reducing_.inputs.rows : 0);
    for (std::size_t j = 0; j < numbers.size(); ++j)
      numbers[j] = static_cast<Index>(reducing_.inputs(static_cast<Index>(j)));
    return ColumnsOfInputs(numbers, columns);
  }

  Archive Finish(const Data& rows, const Problem& problem, const Findings& findings, Trials trials,
                 Archive inputs) {
    context_.Stage(0.85);
    TryReduction(problem, findings, reducing_, options_.metric, trials);
    const Index count = problem.sample.x.cols();
    if (options_.metric != Metric::kReduced && findings.products == 0 && count <= kFewInputs)
      trials.inputs = Range(count);
    context_.Stage(1);
    StorePredictor(rows, problem, std::move(trials), maybe_independent_, std::move(inputs), model_);
    const Vector importances = Importances(problem, model_.Part("predictor."),
                                           findings.Supported(problem.sample.frame.columns),
                                           survey_.frame.Expand(survey_.frame.scale));
    if (importances.sum() > 0) model_.Set("importances", importances);
    return std::move(model_);
  }

  const Data& data_;
  const Survey& survey_;
  const SdrPredictorOptions& options_;
  AdaptiveOptions reducing_;
  Context& context_;
  Findings findings_;
  bool maybe_independent_;
  Archive model_;
};

}  // namespace

Sample DrawForPredictor(const Data& data, const Survey& survey, std::uint64_t seed,
                        Context& context) {
  const Index inputs = survey.frame.scale.size();
  const Index width = inputs + std::max(data.schema().targets, data.schema().classes / 4);
  SampleOptions sampling;
  sampling.most_rows = std::clamp(kMostSampleValues / width, kLeastSampleRows,
                                  data.schema().group ? kMostGroupedRows : kMostSampleRows);
  if (CanHold(survey)) sampling.most_rows = std::max(sampling.most_rows, kLargestGram);
  sampling.least_rows = 2;
  sampling.seed = seed;
  return DrawSample(data, survey, sampling, context);
}

}  // namespace predictor

Predictor Fit(const Data& data, const SdrPredictorOptions& options, const Execution& execution) {
  using namespace predictor;
  CheckOptions(data, options.centres);
  Context context(execution);
  const Interruptible interruptible(context);
  context.Stage(0.02);
  const Survey survey = SurveyData(data, kLeastRows, context, {"group"});
  CheckMemory(data, survey, options.centres);
  context.Stage(0.4);
  AdaptiveOptions reducing = Reducing(options);
  reducing.warp_inputs = options.warp_inputs;
  const AdaptiveModel reduction = Fit(data, reducing, context.Nested());
  const auto finish = [&](const Data& rows, const Survey& surveyed) {
    SdrFit fit(rows, surveyed, options, reduction, context);
    return Predictor(
        Model(CanHold(surveyed) ? std::move(fit).OnAllColumns() : std::move(fit).OnFewColumns()));
  };
  if (reduction.input_warps().rows == 0) return finish(data, survey);
  const Data warped = WarpedData(data, reduction.archive().Array(kInputWarps), context);
  return finish(warped, SurveyData(warped, kLeastRows, context, {"group"}));
}

Predictor Fit(const Data& data, const KernelPredictorOptions& options, const Execution& execution) {
  using namespace predictor;
  CheckOptions(data, options.centres);
  Context context(execution);
  const Interruptible interruptible(context);
  context.Stage(0.05);
  const Survey survey = SurveyData(data, kLeastRows, context, {"group"});
  CheckMemory(data, survey, options.centres);
  const Sample sample = DrawForPredictor(data, survey, options.seed, context);
  Problem problem(sample, options.centres, options.seed, context);
  context.Stage(0.8);
  Trials trials;
  if (options.learn_scales && CanHold(survey)) TryLinear(data, problem, trials);
  TryInputs(problem, options.learn_scales, trials);
  trials.inputs = Range(sample.x.cols());
  context.Stage(1);
  Archive model = NewModel(Kind("kernel", data), data.schema().features);
  Record(model, DescribeHugeInputs(data, survey, sample, context));
  StorePredictor(data, problem, std::move(trials), false, InputsOf(sample), model);
  problem.inputs = ColumnsOfInputs({}, sample.frame.columns);
  model.Set("importances", Importances(problem, model.Part("predictor."), {},
                                       survey.frame.Expand(survey.frame.scale)));
  return Predictor(Model(std::move(model)));
}

}  // namespace lsgdr
