#include "classic/whitening.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/ending.h"
#include "model/projection.h"
#include "runtime/require.h"
#include "selection/folds.h"

namespace lsgdr::classic {
namespace {

// An axis is slight if the standardised inputs have less variance than this along it.
constexpr double kSlightVariance = 2e-3;
// A column whose values are further apart than this many standard deviations is discrete, and not
// rounded.
constexpr double kCoarsestRounding = 0.3;

// They are the last columns of a whitener.
Index CountSlightAxes(const Matrix& map) {
  return (map.colwise().squaredNorm().array() * kSlightVariance > 1).count();
}

// The least gap between a column's values.
double Grain(Vector column) {
  std::sort(column.begin(), column.end());
  const Eigen::ArrayXd gaps = column.tail(column.size() - 1) - column.head(column.size() - 1);
  return (gaps > 1e-12).select(gaps, INFINITY).minCoeff();
}

// The slight axes along which the rounding of the columns accounts for the variance.
Indices RoundingAxes(const Sample& sample, const Matrix& map) {
  const Index slight = CountSlightAxes(map);
  if (slight == 0) return {};
  const Vector variances = Vector::NullaryExpr(map.rows(), [&](Index j) {
    const double grain = Grain(sample.x.col(j));
    return grain < kCoarsestRounding ? grain * grain / 12 : 0.0;
  });
  Indices axes;
  for (Index a = map.cols() - slight; a < map.cols(); ++a) {
    if (map.col(a).cwiseAbs2().dot(variances) > 0.6) axes.push_back(a);
  }
  return axes;
}

// Those with a notable part in the combinations, which are in the frame's units.
Indices MainColumns(const Frame& frame, const Matrix& combinations) {
  const Vector sizes = combinations.rowwise().norm();
  const double least = 0.1 * sizes.maxCoeff();
  Indices columns;
  for (Index j = 0; j < sizes.size(); ++j) {
    if (sizes(j) >= least) columns.push_back(frame.columns[j]);
  }
  return columns;
}

}  // namespace

CleanSample CheckAndSample(const Method& method, const Data& data, const ClassicOptions& options,
                           Index most_rows, Context& context) {
  RequireTarget(data);
  const Index features = data.schema().features;
  RequireComponents(options.components, features);
  Require(features <= method.most_features, "X has ", features, " columns, but ", method.name,
          " takes at most ", method.most_features, ". Use AdaptiveSDR for wide data.");
  SampleOptions sampling;
  sampling.most_rows = most_rows;
  sampling.seed = options.seed;
  return DrawCleanSample(data, sampling, context);
}

Whitening::Whitening(const CleanSample& sample, const Matrix& covariance)
    : frame_(sample.frame),
      map_(Whitener(covariance)),
      truncated_(map_.cols() >= sample.total_rows - 1) {
  notes_.push_back(sample.note);
  if (truncated_) {
    // Whitened in full, so few rows would all be equally far apart, and would fit any y exactly.
    map_ = map_.leftCols(sample.total_rows / 2).eval();
    return;
  }
  const Indices noise = RoundingAxes(sample, map_);
  if (noise.empty()) return;
  notes_.push_back({"rounding_only",
                    Join("Left out ", noise.size(),
                         " combination(s) of {columns} that vary by their rounding alone, as the "
                         "sum of shares does."),
                    {static_cast<double>(noise.size())},
                    MainColumns(frame_, TakeColumns(map_, noise))});
  map_ = TakeColumns(map_, OtherRows(rank(), noise));
}

// Whitening magnifies the noise along slight axes, which can then swamp the loadings.
Diagnostic Whitening::NoteCollinear(const Matrix& directions) const {
  const Index slight = CountSlightAxes(map_);
  const Matrix along = directions.bottomRows(slight);
  const Matrix loadings = Multiply(map_.rightCols(slight), along);
  if (loadings.squaredNorm() <= Multiply(map_, directions).squaredNorm() / 2) return {};
  return {"collinear",
          "The loadings mostly follow a combination of {columns} that hardly varies, so they may "
          "be noise though the projections are not. Drop one of those columns, or use AdaptiveSDR.",
          {},
          MainColumns(frame_, loadings)};
}

Projection Whitening::Finish(const Method& method, const Spectrum& spectrum, Index components,
                             const Archive& details) const {
  const Index found = std::min(components, rank());
  const Matrix directions = Multiply(map_, spectrum.vectors.leftCols(found));
  const Vector eigenvalues = spectrum.values.cwiseMax(0);
  Archive model = NewModel(method.kind, frame_.mean.size());
  SetProjection(model, frame_, directions, components, eigenvalues,
                Multiply(directions.cwiseAbs2(), eigenvalues.head(found)));
  model.SetCount("rank", rank());
  model.SetCount("truncated", truncated_ ? 1 : 0);
  model.SetPart("", details);
  for (const Diagnostic& note : notes_) Record(model, note);
  Record(model, NoteCollinear(spectrum.vectors.leftCols(found)));
  return Projection(Model(std::move(model)));
}

}  // namespace lsgdr::classic
