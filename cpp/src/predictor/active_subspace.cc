// ActiveSubspace: a surrogate from the predictor, and the subspace of its gradients or the user's.
#include "lsgdr/active_subspace.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "data/far_rows.h"
#include "linalg/interrupt.h"
#include "model/ending.h"
#include "model/projection.h"
#include "predictor/importances.h"
#include "predictor/ridge.h"
#include "predictor/subspace.h"
#include "predictor/surrogate.h"
#include "predictor/training.h"
#include "runtime/require.h"
#include "selection/folds.h"
#include "statistics/importances.h"

namespace lsgdr {
namespace predictor {
namespace {

constexpr Index kHalvings = 2;
// The surrogate's error matters when its share of y's variance is above this over the runs.
constexpr double kSamplingError = 0.3;
// What a surrogate misses is taken to have this mean squared gradient for its variance, by
// standardised inputs: twice that of a quadratic.
constexpr double kMissedRoughness = 4;

void CheckSubspaceOptions(const Data& data, const ActiveSubspaceOptions& options) {
  RequireTarget(data);
  const Schema& schema = data.schema();
  Require(schema.targets == 1 && schema.classes == 0, "y has ", schema.targets, " column(s) and ",
          schema.classes, " classes, but must be one column of numbers.");
  Require(schema.features <= kMostSlopes, "X has ", schema.features,
          " columns, but may have at most ", kMostSlopes, ". Use AdaptiveSDR for more.");
  RequireComponents(options.components, schema.features);
  const ConstMatrixView bounds = options.bounds;
  Require(bounds.cols == 0 || (bounds.rows == schema.features && bounds.cols == 2), "bounds is ",
          bounds.rows, " x ", bounds.cols, ", but must be ", schema.features,
          " x 2: a lower and an upper bound for each column of X.");
}

// The frame in which the inputs are compared.
Frame ScaledFrame(Frame frame, ConstMatrixView bounds) {
  for (Index j = 0; j < frame.scale.size() && bounds.cols > 0; ++j) {
    const Index column = frame.columns[j];
    const double low = bounds(column, 0);
    const double high = bounds(column, 1);
    Require(std::isfinite(high - low) && low < frame.mean(column) && frame.mean(column) < high,
            "bounds holds ", low, " and ", high, " for column ", column,
            ", but they must be finite and lie below and above its mean, ", frame.mean(column),
            ".");
    frame.scale(j) = (high - low) / 2;
  }
  return frame;
}

// In the caller's units, without gradients.
Rows ValuesOf(const Sample& sample) {
  const Frame& frame = sample.frame;
  const Matrix centred = frame.Expand(frame.scale.asDiagonal() * sample.x.transpose());
  return {(centred.colwise() + frame.mean).transpose(),
          frame.y_mean(0) + frame.y_scale(0) * sample.y.array(), sample.weights};
}

// From the caller's units to the frame's, for the columns in use.
Matrix InFrameUnits(const Matrix& gradients, const Frame& frame) {
  return gradients * (frame.scale / frame.y_scale(0)).asDiagonal();
}

// The gradients of a surrogate of the sample's values, in the sample's units.
GradientFields FieldsOf(const Surrogate& surrogate, const Sample& sample, std::uint64_t seed,
                        Context& context) {
  constexpr Index kRunsAtOnce = 256;
  const Rows runs = ValuesOf(sample);
  const auto gradients_of = [&](const Surrogate& fitted) {
    Matrix gradients(runs.x.rows(), runs.x.cols());
    context.ParallelFor((runs.count() + kRunsAtOnce - 1) / kRunsAtOnce, [&](Index part) {
      const Index first = part * kRunsAtOnce;
      const Index count = std::min(kRunsAtOnce, runs.count() - first);
      fitted.model.Gradient(ViewOf(runs.x.middleRows(first, count)),
                            ViewOf(gradients).Rows(first, count));
    });
    return InFrameUnits(TakeColumns(gradients, sample.frame.columns), sample.frame);
  };
  GradientFields fields{gradients_of(surrogate), {}, kMissedRoughness * surrogate.unexplained};
  if (surrogate.unexplained * sample.effective_rows < kSamplingError) return fields;
  Random random(seed, 0x4a1f);
  for (Index halving = 0; halving < kHalvings; ++halving) {
    for (const Indices& half : MakeFolds(runs.count(), 2, random)) {
      context.Stage(0.7 + 0.07 * static_cast<double>(fields.halves.size()));
      try {
        fields.halves.push_back(gradients_of(FitSurrogate(runs.Take(half), seed, context)));
      } catch (const InvalidArgument&) {
        // Too few runs, or too alike: the subspace is then unknown.
        fields.halves.emplace_back(0 * fields.best);
      }
    }
  }
  return fields;
}

// Of a sample that is small enough to be fitted with its gradients, if the data has any.
Rows RunsToFit(const Data& data, const Survey& survey, const Sample& sample, std::uint64_t seed,
               Context& context) {
  if (!data.schema().gradient) return ValuesOf(sample);
  SampleOptions options;
  options.most_rows = kMostAutoCentres;
  options.seed = seed;
  const Sample few = DrawSample(data, survey, options, context);
  Rows runs = ValuesOf(few);
  runs.extras["gradient"] =
      few.frame.Expand(Matrix(few.extras.at("gradient").transpose())).transpose();
  return runs;
}

Archive FitSubspace(const Data& given, const ActiveSubspaceOptions& options, Context& context) {
  context.Stage(0.02);
  Survey survey = SurveyData(given, kLeastRows, context, {"gradient"});
  const CleanSample sample = DrawCleanSample(
      given, survey, SamplingFor(given, survey, options.seed), context, FarSearch::kInputs);
  const Data& data = sample.data;
  const Frame scaled = ScaledFrame(sample.frame, options.bounds);
  Archive model = NewModel("active_subspace", data.schema().features);
  model.SetCount("classes", 0);
  context.Stage(0.6);
  const Surrogate surrogate =
      FitSurrogate(RunsToFit(data, survey, sample, options.seed, context), options.seed, context);
  const Archive& fitted = surrogate.model.archive();
  model.SetPart("predictor.", fitted.Part("predictor."));
  Record(model, sample.note);
  for (const Diagnostic& diagnostic : surrogate.model.diagnostics()) Record(model, diagnostic);
  const bool rejected = data.schema().gradient && !surrogate.used_gradients;
  model.SetCount("rejected_gradients", rejected ? 1 : 0);
  if (rejected)
    Record(model,
           {"rejected_gradients",
            "The gradients disagree with the values of y, so the fit used the values alone."});
  GradientFields fields =
      surrogate.used_gradients
          ? GradientFields{InFrameUnits(sample.extras.at("gradient"), sample.frame)}
          : FieldsOf(surrogate, sample, options.seed, context);

  context.Stage(1);
  const Vector units = scaled.scale.cwiseQuotient(sample.frame.scale);
  fields.best *= units.asDiagonal();
  for (Matrix& half : fields.halves) half *= units.asDiagonal();
  fields.missed *= units.cwiseAbs2().mean();
  const Subspace subspace = FindSubspace(fields, sample.weights, options.seed, context);
  const double variance = std::pow(sample.frame.y_scale(0), 2);
  Require(std::isfinite(variance * subspace.intervals(0, 1)), "y has the standard deviation ",
          sample.frame.y_scale(0), ", so the eigenvalues overflow. Give it in larger units.");
  const Index dimension = options.components == kAuto ? subspace.dimension : options.components;
  Problem problem(sample, kAuto, options.seed, context);
  problem.inputs = ColumnsOfInputs({}, sample.frame.columns);
  const Vector importances = TakeRows(
      Importances(problem, model.Part("predictor."), {}, sample.frame.Expand(sample.frame.scale)),
      scaled.columns);
  SetProjection(model, scaled,
                subspace.spectrum.vectors.leftCols(std::min(dimension, units.size())),
                std::max<Index>(dimension, 1), variance * subspace.spectrum.values, importances);
  model.SetCount("dimension", dimension);
  model.Set("deviations", sample.frame.Expand(sample.frame.scale));
  model.Set("scales", scaled.Expand(scaled.scale));
  model.SetCount("rows", survey.rows);
  model.Sum("eigenvalue_intervals", scaled.mean.size(), 2).topRows(units.size()) =
      variance * subspace.intervals;
  model.Sum("subspace_errors", scaled.mean.size()).topRows(units.size()) = subspace.errors;
  RecordConvergence(model, true);
  return model;
}

}  // namespace
}  // namespace predictor

ActiveSubspaceModel::ActiveSubspaceModel(const Model& model) : Projection(model) {
  RequireKind(archive(), "active_subspace");
  archive().Array("eigenvalue_intervals", features(), 2);
  archive().Array("subspace_errors", features(), 1);
  archive().Array("scales", features(), 1);
  archive().Count("dimension", 0, dimension());
  archive().Count("rejected_gradients", 0, 1);
}

bool ActiveSubspaceModel::rejected_gradients() const {
  return archive().Count("rejected_gradients") == 1;
}

ActiveSubspaceModel Fit(const Data& data, const ActiveSubspaceOptions& options,
                        const Execution& execution) {
  predictor::CheckSubspaceOptions(data, options);
  Context context(execution);
  const Interruptible interruptible(context);
  return ActiveSubspaceModel(Model(predictor::FitSubspace(data, options, context)));
}

}  // namespace lsgdr
