// ActiveSubspace: a surrogate from the predictor, and the subspace of its gradients or the user's.
#include "lsgdr/active_subspace.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "model/ending.h"
#include "model/projection.h"
#include "predictor/fit.h"
#include "predictor/gradients.h"
#include "predictor/importances.h"
#include "predictor/store.h"
#include "predictor/subspace.h"
#include "runtime/require.h"
#include "selection/folds.h"
#include "statistics/importances.h"
#include "statistics/weighted.h"

namespace lsgdr {
namespace predictor {
namespace {

// The gradients' own axes get a term when there are this many runs for each.
constexpr Index kRunsPerAxis = 3;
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

Matrix GradientsAt(const Predictor& surrogate, const Matrix& x, const Frame& frame) {
  Matrix gradients(x.rows(), x.cols());
  surrogate.Gradient(ViewOf(x), ViewOf(gradients));
  return InFrameUnits(TakeColumns(gradients, frame.columns), frame);
}

double Unexplained(const Predictor& surrogate) {
  return std::min(surrogate.archive().Number("predictor.unexplained"), 1.0);
}

// A few runs of a rough function can fail the test of dependence, though a kernel sees the change.
Predictor FitSurrogate(const Rows& runs, std::uint64_t seed, Context& context) {
  constexpr double kSomeSkill = 0.85;
  SdrPredictorOptions options;
  options.seed = seed;
  Predictor surrogate = Fit(runs.AsData(), options, context.Nested());
  if (!ToEigen(surrogate.Array("predictor.blend")).isZero()) return surrogate;
  KernelPredictorOptions plain_options;
  plain_options.seed = seed;
  const Predictor plain = Fit(runs.AsData(), plain_options, context.Nested());
  return Unexplained(plain) < kSomeSkill ? plain : surrogate;
}

// Adds a surrogate of the values alone to `model`. The fields are in the sample's units.
GradientFields FitToValues(const Sample& sample, std::uint64_t seed, Context& context,
                           Archive& model) {
  const Rows runs = ValuesOf(sample);
  context.Stage(0.6);
  const Predictor surrogate = FitSurrogate(runs, seed, context);
  model.SetPart("predictor.", surrogate.archive().Part("predictor."));
  model.Set("importances", surrogate.Array("importances"));
  if (surrogate.archive().Has("fallbacks"))
    RecordFallback(model, surrogate.archive().Text("fallbacks"));
  const double unexplained = Unexplained(surrogate);
  GradientFields fields{
      GradientsAt(surrogate, runs.x, sample.frame), {}, kMissedRoughness * unexplained};
  if (unexplained * sample.effective_rows < kSamplingError) return fields;
  Random random(seed, 0x4a1f);
  for (Index halving = 0; halving < kHalvings; ++halving) {
    for (const Indices& half : MakeFolds(runs.count(), 2, random)) {
      context.Stage(0.7 + 0.07 * static_cast<double>(fields.halves.size()));
      try {
        fields.halves.push_back(
            GradientsAt(FitSurrogate(runs.Take(half), seed, context), runs.x, sample.frame));
      } catch (const InvalidArgument&) {
        // Too few runs, or too alike: the subspace is then unknown.
        fields.halves.emplace_back(0 * fields.best);
      }
    }
  }
  return fields;
}

// Likewise for values and gradients. It returns false, and adds nothing, if they disagree.
bool FitToGradients(const Data& data, const Sample& sample, std::uint64_t seed, Context& context,
                    Archive& model) {
  const Matrix gradients = InFrameUnits(sample.extras.at("gradient"), sample.frame);
  Require(gradients.cwiseAbs().maxCoeff() < 1e100, "gradients reaches ",
          sample.extras.at("gradient").cwiseAbs().maxCoeff(),
          ", which is out of all proportion to y. It must be in the units of X and y.");
  KernelPredictorOptions options;
  options.seed = seed;
  const Rows runs = ValuesOf(sample);
  context.Stage(0.2);
  const Predictor plain = Fit(runs.AsData(), options, context.Nested());
  if (GradientsDisagree(sample, gradients, GradientsAt(plain, runs.x, sample.frame),
                        Unexplained(plain)))
    return false;

  context.Stage(0.9);
  const Index inputs = sample.x.cols();
  Problem problem(sample, kAuto, seed, context);
  problem.inputs = ColumnsOfInputs({}, sample.frame.columns);
  const Spectrum spectrum(MeanSquare(gradients, sample.weights));
  const Index rank = (spectrum.values.array() > 1e-12 * spectrum.values(0)).count();
  Trials trials;
  if (inputs > 1 && kRunsPerAxis * rank <= sample.count())
    trials.terms.push_back(
        TryWithGradients(problem, kReduced, spectrum.vectors.transpose(), gradients));
  trials.terms.push_back(
      TryWithGradients(problem, kInputs, Matrix::Identity(inputs, inputs), gradients));
  StorePredictor(data, problem, std::move(trials), false, InputsOf(sample), model);
  model.Set("importances", Importances(problem, model.Part("predictor."), {},
                                       sample.frame.Expand(sample.frame.scale)));
  return true;
}

Archive FitSubspace(const Data& data, const ActiveSubspaceOptions& options, Context& context) {
  context.Stage(0.02);
  const Survey survey = SurveyData(data, kLeastRows, context, {"gradient"});
  const Sample sample = DrawForPredictor(data, survey, options.seed, context);
  const Frame scaled = ScaledFrame(sample.frame, options.bounds);
  Archive model = NewModel("active_subspace", data.schema().features);
  model.SetCount("classes", 0);
  SampleOptions few;
  few.most_rows = kMostAutoCentres;
  few.seed = options.seed;
  const bool given = data.schema().gradient;
  const bool used = given && FitToGradients(data, DrawSample(data, survey, few, context),
                                            options.seed, context, model);
  model.SetCount("rejected_gradients", given && !used ? 1 : 0);
  if (given && !used)
    RecordFallback(
        model, "The gradients disagree with the values of y, so the fit used the values alone.");
  GradientFields fields =
      used ? GradientFields{InFrameUnits(sample.extras.at("gradient"), sample.frame)}
           : FitToValues(sample, options.seed, context, model);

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
  const Vector importances = TakeRows(model.Array("importances"), scaled.columns);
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
  return ActiveSubspaceModel(Model(predictor::FitSubspace(data, options, context)));
}

}  // namespace lsgdr
