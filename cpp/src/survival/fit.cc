// The reduction, the curves on the inputs, and the share of each.
#include "familiarity/fit.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "data/far_rows.h"
#include "data/sample.h"
#include "linalg/interrupt.h"
#include "lsgdr/survival.h"
#include "model/ending.h"
#include "runtime/require.h"
#include "selection/folds.h"
#include "statistics/groups.h"
#include "statistics/levels.h"
#include "survival/curves.h"
#include "target/rare_events.h"

namespace lsgdr {
namespace survival {
namespace {

constexpr Index kLeastRows = 5;
// The sample is as long as these allow, but no shorter than the last.
constexpr Index kMostSampleRows = 10000;
constexpr Index kMostSampleValues = Index{1} << 24;
constexpr Index kLeastSampleRows = 300;
constexpr Index kFolds = 4;
// No further fold is fitted once this many events, or rows, have been held out.
constexpr double kEnoughEvents = 300;
constexpr Index kEnoughRows = 9000;
// Held-out times are known to within one of this many bins.
constexpr Index kBins = 12;
// The blend starts from this many imagined rows in favour of each part.
constexpr double kImaginedRows = 1;

// The chance of what is known of each row, from its chances of outliving `times`.
Vector Likelihoods(const Matrix& curves, const Vector& times, const Rows& rows) {
  const Matrix& events = rows.extras.at("event");
  return Vector::NullaryExpr(rows.count(), [&](Index i) {
    const Index outlived = events(i, 0) != 0 ? (times.array() < rows.y(i, 0)).count()
                                             : (times.array() <= rows.y(i, 0)).count();
    const double before = outlived > 0 ? curves(i, outlived - 1) : 1.0;
    const double after = events(i, 0) != 0 && outlived < times.size() ? curves(i, outlived) : 0.0;
    return std::max(before - after, 1e-12);
  });
}

// For each held-out row, its likelihood along the directions over that along the inputs.
Vector HeldOutRatios(const Rows& seen, const Rows& held, const AdaptiveOptions& options,
                     Context& context) {
  Execution execution = context.Nested();
  execution.progress = [&](double /*share*/) { context.Check(); };
  const AdaptiveModel reduction = Fit(seen.AsData(), options, execution);
  Matrix projections(held.count(), reduction.dimension());
  reduction.Transform(ViewOf(held.x), ViewOf(projections));
  const InputCurves inputs(InputCurves::Fit(seen, options.seed, context));
  const Vector times = inputs.times().Quantiles(kBins);
  return Likelihoods(ReducedCurves(reduction).At(projections, times), times, held)
      .cwiseQuotient(Likelihoods(inputs.At(held.x, times), times, held));
}

// Stacking: the share at which the blend makes held-out rows likeliest. The directions are found
// afresh in each fold, or they would be judged on the rows that chose them.
double ReducedShare(const Sample& sample, AdaptiveOptions options, Context& context) {
  Vector inputs;
  if (options.inputs.cols > 0) {
    const Vector kept = TakeRows(options.inputs, sample.frame.columns);
    const Indices numbers = Levels(kept, Vector::Ones(kept.size())).of_row;
    inputs = Eigen::VectorX<Index>::Map(numbers.data(), kept.size()).cast<double>();
    options.inputs = ViewOf(inputs);
  }
  Random random(options.seed, 8);
  Array ratios = Array::Ones(sample.count());
  Array weights = Array::Zero(sample.count());
  double folds_done = 0;
  for (const Indices& fold : MakeFolds(GroupsOf(sample), sample.count(), kFolds, random)) {
    if ((weights * sample.extras.at("event").array()).sum() >= kEnoughEvents ||
        (weights > 0).count() >= kEnoughRows)
      break;
    try {
      ratios(fold) = HeldOutRatios(sample.Take(OtherRows(sample.count(), fold)), sample.Take(fold),
                                   options, context);
      weights(fold) = sample.weights(fold) * (sample.effective() / sample.weights.sum());
    } catch (const InvalidArgument&) {
      continue;  // The other rows are too few or too alike to fit, so this fold has no say.
    }
    context.Progress(++folds_done / kFolds);
  }
  // The log-likelihood is concave in the share.
  double low = 0;
  double high = 1;
  for (int step = 0; step < 12; ++step) {
    const double share = (low + high) / 2;
    const double slope = (weights * (ratios - 1) / (share * ratios + 1 - share)).sum() +
                         kImaginedRows * (1 / share - 1 / (1 - share));
    (slope > 0 ? low : high) = share;
  }
  return (low + high) / 2;
}

Index UsualRows(const Survey& survey) {
  return std::clamp(kMostSampleValues / survey.frame.scale.size(), kLeastSampleRows,
                    kMostSampleRows);
}

// With Metric::kReduced the sample has no columns, so another is drawn.
void RememberRows(const Data& data, const Survey& survey, const Sample& sample,
                  const SurvivalOptions& options, Context& context, Archive& model) {
  const Vector importances = model.Array("importances");
  std::optional<Sample> own;
  if (options.metric == Metric::kReduced) {
    SampleOptions sampling;
    sampling.most_rows = UsualRows(survey);
    sampling.seed = options.seed;
    Indices& columns = sampling.columns.emplace(survey.frame.columns);
    const auto idle = [&](Index column) { return importances(column) == 0; };
    if (survey.frame.scale.size() > kMostSampleValues / kLeastSampleRows)
      columns.erase(std::remove_if(columns.begin(), columns.end(), idle), columns.end());
    sampling.least_rows = 2;
    own = DrawSample(data, survey, sampling, context);
  }
  const Sample& rows = own ? *own : sample;
  familiarity::Remember({survey, rows, rows.frame.columns, importances, !own, options.seed},
                        context, model);
  model.SetIndices("familiarity.inputs.columns", rows.frame.columns);
  model.Set("familiarity.inputs.mean", TakeRows(rows.frame.mean, rows.frame.columns));
  model.Set("familiarity.inputs.scale", rows.frame.scale);
}

Archive FitModel(const Data& given, const SurvivalOptions& options, Context& context) {
  context.Stage(0.05);
  const auto draw = [&](const Data& rows, const Survey& survey) {
    SampleOptions sampling;
    sampling.most_rows = RareEvents(rows, UsualRows(survey), context).sample_rows();
    sampling.seed = options.seed;
    if (options.metric == Metric::kReduced) sampling.columns = Indices();
    return DrawSample(rows, survey, sampling, context);
  };
  Survey survey = SurveyData(given, kLeastRows, context, {"event", "group"});
  Sample sample = draw(given, survey);
  Diagnostic note;
  const Data data = WithoutFarInputs(given, survey, sample, context, note);
  if (!note.code.empty()) {
    survey = SurveyData(data, kLeastRows, context, survey.frame.extras);
    sample = draw(data, survey);
  }

  context.Stage(0.3);
  AdaptiveOptions reducing;
  reducing.components = options.components;
  reducing.seed = options.seed;
  reducing.inputs = options.inputs;
  reducing.directions = options.directions;
  reducing.adjust_for = options.adjust_for;
  const AdaptiveModel reduction = Fit(data, reducing, context.Nested());
  reducing.components = reduction.archive().Count("dimension");

  context.Stage(0.4);
  Archive model = reduction.archive();
  model.SetText("kind", "sdr_survival");
  Record(model, note);
  Archive inputs = InputCurves::Fit(sample, options.seed, context);
  inputs.SetCount("features", data.schema().features);
  sample.frame.Write(inputs);
  model.SetPart("inputs.", inputs);

  context.Stage(1);
  // The link of the directions knows nothing of columns that are adjusted for.
  double share =
      reducing.components == 0 || options.adjust_for.rows > 0 || options.metric == Metric::kInputs
          ? 0
          : 1;
  if (share > 0 && options.metric == Metric::kAuto) share = ReducedShare(sample, reducing, context);
  model.SetNumber("reduced_share", share);
  RememberRows(data, survey, sample, options, context, model);
  return model;
}

}  // namespace
}  // namespace survival

SurvivalModel Fit(const Data& data, const SurvivalOptions& options, const Execution& execution) {
  Require(data.schema().event,
          "The rows lack the extra 'event', but survival needs to know which times were observed.");
  Require(options.adjust_for.rows == 0 || options.metric != Metric::kReduced,
          "metric is 'reduced', but with adjust_for it must be 'auto' or 'inputs', since the "
          "curves depend on those columns too.");
  Context context(execution);
  const Interruptible interruptible(context);
  return SurvivalModel(Model(survival::FitModel(data, options, context)));
}

}  // namespace lsgdr
