// From the data to AdaptiveSDR's model: survey, screen, search each fit, and store the better one.
#include "curves/fit.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "adaptive/dependence.h"
#include "data/far_rows.h"
#include "data/input_warps.h"
#include "linalg/interrupt.h"
#include "model/ending.h"
#include "model/projection.h"
#include "reduction/index_fit.h"
#include "reduction/leverage.h"
#include "reduction/sparsity.h"
#include "runtime/require.h"
#include "screening/copies.h"
#include "screening/screening.h"
#include "target/rare_events.h"

namespace lsgdr {
namespace reduction {
namespace {

constexpr Index kLeastRows = 5;
constexpr Index kMostTargets = 100;
// The dense fit is tried with more inputs than the first, unless each has ample rows, and always
// with more than the second.
constexpr Index kFewInputs = 20;
constexpr Index kManyInputs = 100;
constexpr double kAmpleRowsEach = 20;
// Where each input can have a loading of its own, the sparse fit has the sharper errors and tests.
// So there the dense fit must win by more than the scores' jitter.
constexpr double kDenseMargin = 10;

void RequireColumnNumbers(const char* name, ConstMatrixView view, Index features) {
  const Matrix numbers = ToEigen(view);
  for (const double number : numbers.reshaped()) {
    Require(number >= 0 && number < static_cast<double>(features) && number == std::floor(number),
            name, " holds ", number, ", but must hold whole numbers below ", features, ".");
  }
}

void CheckOptions(const Data& data, const AdaptiveOptions& options) {
  RequireTarget(data);
  RequireComponents(options.components, data.schema().features);
  Require(data.schema().targets <= kMostTargets, "y has ", data.schema().targets,
          " columns, but may have at most ", kMostTargets,
          ". Pass its leading principal components.");
  Require(options.centres >= 1, "n_centers is ", options.centres, ", but must be at least 1.");
  Require(options.tuning_rows >= kLeastRows, "tuning_rows is ", options.tuning_rows,
          ", but must be at least ", kLeastRows, ".");
  Require(!options.warp_inputs || options.loadings != Loadings::kDense,
          "warp_inputs is set, but it needs loadings to be 'auto' or 'sparse', not 'dense'.");
  const bool curved = options.directions == Directions::kCurved;
  Require(!curved || !options.warp_inputs,
          "warp_inputs is set, but directions='curved' already bends each input. Choose one.");
  Require(!(curved || options.warp_inputs) || options.adjust_for.rows == 0,
          "adjust_for is set, but it needs directions='linear' and no warp_inputs.");
  const Index features = data.schema().features;
  Require(!curved || features <= curves::kMostColumns, "X has ", features,
          " columns, but directions='curved' takes at most ", curves::kMostColumns,
          ". Select inputs first.");
  const ConstMatrixView inputs = options.inputs;
  Require(inputs.cols == 0 || (inputs.rows == features && inputs.cols == 1), "inputs is ",
          inputs.rows, " x ", inputs.cols, ", but must be ", features, " x 1 to match X.");
  RequireColumnNumbers("inputs", inputs, features);
  RequireColumnNumbers("adjust_for", options.adjust_for, features);
  Require(options.adjust_for.rows == 0 || options.loadings != Loadings::kDense,
          "adjust_for is set, but it needs loadings to be 'auto' or 'sparse', not 'dense'.");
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
  ScreeningOptions screening;
  screening.given = adaptive::AdjustedColumns(options, survey.frame);
  const auto given = static_cast<Index>(screening.given.size());
  if (survey.frame.scale.size() - given <= std::max(most, options.components)) return std::nullopt;
  screening.least_kept = given + std::max(screening.least_kept, options.components);
  screening.most_kept = std::max(given + most, screening.least_kept);
  screening.seed = options.seed;
  screening.inputs = adaptive::InputOfColumn(options);
  return ScreenInputs(data, survey, screening, context);
}

bool WorthTryingDense(const Task& task) {
  const Loadings loadings = task.options.loadings;
  if (loadings != Loadings::kAuto) return loadings == Loadings::kDense;
  if (task.options.adjust_for.rows > 0) return false;
  if (task.screening)
    return !LooksSparse(task.data, task.survey, *task.screening, task.options.seed, task.context);
  const Index inputs = task.survey.frame.scale.size();
  return inputs > kManyInputs ||
         (inputs > kFewInputs &&
          task.survey.effective_rows < kAmpleRowsEach * static_cast<double>(inputs));
}

std::unique_ptr<IndexFit> BetterFit(const Task& task) {
  std::unique_ptr<DenseFit> dense;
  if (WorthTryingDense(task)) {
    task.context.Stage(0.35);
    dense = std::make_unique<DenseFit>(task);
    if (!dense->fitted()) dense.reset();
  }
  // Only the sparse fit looks for a faint signal in all rows.
  const bool is_long = task.survey.rows > task.options.tuning_rows;
  if (dense && is_long && task.options.loadings == Loadings::kAuto && dense->Score(0) >= 0)
    dense.reset();
  const bool many = task.screening || task.survey.frame.scale.size() > kManyInputs;
  if (dense &&
      (task.options.loadings == Loadings::kDense || (many && !dense->LeavesRoomForSparse())))
    return dense;
  task.context.Stage(is_long ? 0.55 : 1);
  auto sparse = std::make_unique<SparseFit>(task);
  if (dense && dense->Score(many ? 0 : kDenseMargin) < sparse->Score(0)) return dense;
  return sparse;
}

Sample SampleFor(const Task& task) {
  SampleOptions sampling;
  sampling.most_rows = task.options.tuning_rows;
  sampling.seed = task.options.seed;
  if (task.screening) sampling.columns = task.screening->kept;
  Sample sample = DrawSample(task.data, task.survey, sampling, task.context);
  Require(sample.effective_rows >= 2, "sample_weight is so uneven that the rows count as ",
          sample.effective_rows,
          ", but they must count as at least 2: (sum of weights)^2 / sum of squared weights.");
  return sample;
}

// Surveys the data, joins copies, screens and samples.
Task Inspect(const Data& data, const AdaptiveOptions& options, Context& context) {
  Task task{data,
            SurveyData(data, kLeastRows, context, {"event", "group", "exposure", "treatment"}),
            options, context};
  const auto rows = static_cast<double>(std::min(options.tuning_rows, task.survey.rows));
  const double centres = std::min(static_cast<double>(options.centres), rows);
  RequireMemory(centres * (4 * rows + 8 * centres), "n_centers=", options.centres,
                " with tuning_rows=", options.tuning_rows);
  const Copies copies = FindCopies(data, task.survey, adaptive::InputOfColumn(options), context);
  if (!copies.inputs.empty()) {
    task.inputs = std::make_shared<Vector>(
        Eigen::VectorX<Index>::Map(copies.inputs.data(), data.schema().features).cast<double>());
    task.options.inputs = ViewOf(*task.inputs);
    task.notes.push_back(copies.note);
  }
  task.screening = ScreenIfWide(data, task.survey, task.options, context);
  task.sample = SampleFor(task);
  return task;
}

// Starts again without the rows that hold wild values, and then without those far out in a tail.
// Among the many columns of wide data, some tail is always long.
Task Prepare(const Data& data, const AdaptiveOptions& options, Context& context) {
  context.Stage(0.1);
  std::optional<Task> task = Inspect(data, options, context);
  Diagnostic wild;
  Diagnostic far;
  Data clean = WithoutFarInputs(data, task->survey, task->sample, context, wild);
  if (!wild.code.empty()) task.emplace(Inspect(clean, options, context));
  if (!task->screening) clean = WithoutLeverageRows(clean, task->sample, context, far);
  if (!far.code.empty()) task.emplace(Inspect(clean, options, context));
  task->notes.insert(task->notes.end(), {wild, far});
  return *std::move(task);
}

Archive ModelOf(const Task& task, const IndexFit& fit, double log_p) {
  const Schema& schema = task.data.schema();
  Archive model = NewModel("adaptive", schema.features);
  model.SetCount("classes", schema.classes);
  model.SetCount("censored", schema.event ? 1 : 0);
  model.SetCount("rows", task.survey.rows);
  model.Set("deviations", task.survey.frame.Expand(task.survey.frame.scale));
  fit.Store(model, log_p);
  for (const Diagnostic& note : task.notes) Record(model, note);
  return model;
}

Archive FitModel(const Data& data, const AdaptiveOptions& options, Context& context) {
  const Task task = Prepare(data, options, context);
  const std::unique_ptr<IndexFit> fit = BetterFit(task);
  return ModelOf(task, *fit, fit->LogDependencePValue());
}

// Curves have seen y, so the test for dependence is that of the inputs as they are.
Archive FitBentModel(const Data& data, const AdaptiveOptions& options, Context& context) {
  context.Stage(0.5);
  Context first(context.Nested());
  Archive straight = FitModel(data, options, first);
  if (straight.Count("dependent") == 0) return straight;
  context.Stage(options.warp_inputs ? 0.7 : 1);
  if (!options.warp_inputs) return curves::Curved(std::move(straight), data, options, context);
  const bool dense = straight.Count("dense") == 1;
  const Matrix warps = dense ? Matrix() : curves::Warps(straight, data, options, context);
  if (warps.size() == 0) {
    Record(straight,
           {"no_warps", dense ? "No input was warped, because the loadings are dense."
                              : "No input was warped, because straight lines fit as well."});
    return straight;
  }
  context.Stage(1);
  Context second(context.Nested());
  const Data warped = WarpedData(data, warps, second);
  const Task again = Prepare(warped, options, second);
  Archive model =
      ModelOf(again, SparseFit(again), std::log(straight.Number("dependence_p_value") + 1e-300));
  model.Set(kInputWarps, warps);
  return model;
}

}  // namespace
}  // namespace reduction

AdaptiveModel Fit(const Data& data, const AdaptiveOptions& options, const Execution& execution) {
  reduction::CheckOptions(data, options);
  Context context(execution);
  const Interruptible interruptible(context);
  const RareEvents events(data, options.tuning_rows, context);
  AdaptiveOptions settled = options;
  settled.tuning_rows = events.sample_rows();
  Archive model = options.warp_inputs || options.directions == Directions::kCurved
                      ? reduction::FitBentModel(data, settled, context)
                      : reduction::FitModel(data, settled, context);
  events.Note(model);
  return AdaptiveModel(Model(std::move(model)));
}

}  // namespace lsgdr
