#include "predictor/tuning.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "learning/warp.h"
#include "linalg/symmetric.h"
#include "predictor/descent.h"
#include "predictor/kernel.h"
#include "selection/folds.h"

namespace lsgdr::predictor {
namespace {

// One group of rows from all over shows the broad shape, and groups of neighbours the detail.
constexpr Index kBroadRows = 512;
constexpr Index kLocalRows = 256;
constexpr Index kMostLocalGroups = 8;
constexpr Index kMostScales = 256;
// Warps are kept unless they lose this much log-likelihood for each target.
constexpr double kWarpMargin = 3;

// The likelihood is not weighted, so rows of small weight are thinned out instead.
Indices TuningRows(const Sample& sample, Random& random) {
  Indices rows;
  for (Index i = 0; i < sample.count(); ++i) {
    if (random.Uniform() < 2 * sample.weights(i)) rows.push_back(i);
  }
  return rows.size() < 5 ? Range(sample.count()) : rows;
}

Group MakeGroup(const Problem& problem, const Matrix& z, const Matrix& warps, const Indices& rows) {
  const Matrix taken = TakeRows(z, rows);
  return {WarpColumns(warps, taken),
          1 + Gram(taken.leftCols(SlopeCount(z.cols()))).array() / static_cast<double>(z.cols()),
          TakeRows(problem.winsorised, rows)};
}

Matrix ChooseWarps(const Problem& problem, const Matrix& z, const Indices& rows,
                   const Vector& point) {
  const auto loss = [&](const Matrix& warps) {
    const std::vector<Group> groups{MakeGroup(problem, z, warps, rows)};
    return Likelihood(problem, groups, point).value();
  };
  const Matrix fitted = FitWarps(TakeRows(z, rows));
  const Matrix none = IdentityWarps(z.cols());
  return loss(fitted) < loss(none) + kWarpMargin * problem.free_targets() ? fitted : none;
}

// The linear term starts as large as least squares finds it. Otherwise a wide kernel can take over
// a trend, and the trend would not go on beyond the data.
Vector StartingPoint(const Problem& problem, const Matrix& z, const Indices& rows, Vector point) {
  const auto count = static_cast<Index>(rows.size());
  if (2 * z.cols() > count) return point;
  Matrix design(count, 1 + z.cols());
  design << Vector::Ones(count), TakeRows(z, rows);
  const Matrix targets = TakeRows(problem.winsorised, rows);
  const Matrix fitted = Multiply(
      design,
      Cholesky(Gram(design.transpose()), 1e-6).Solve(Multiply(design.transpose(), targets)));
  const double ratio = fitted.squaredNorm() / ((targets - fitted).squaredNorm() + 1e-6);
  double& linear = point(point.size() - 1);
  linear = std::clamp(std::log(ratio + 1e-300), linear, kMostLogVariance);
  return point;
}

Indices Nearest(const Matrix& points, Index anchor, Index count) {
  Vector distances = Vector::Zero(points.rows());
  for (Index j = 0; j < points.cols(); ++j) {
    distances.array() += (points.col(j).array() - points(anchor, j)).square();
  }
  // Ties are common in coarse data. Neither rounding nor the order of y may break them.
  Random random(anchor);
  for (double& distance : distances) distance += 1e-6 * (distance + 1e-6) * random.Uniform();
  Indices order = Range(points.rows());
  std::nth_element(order.begin(), order.begin() + count, order.end(),
                   [&](Index a, Index b) { return distances(a) < distances(b); });
  order.resize(count);
  std::sort(order.begin(), order.end());
  return order;
}

Indices Select(const Indices& rows, Indices positions) {
  for (Index& position : positions) position = rows[position];
  return positions;
}

Matrix WithScales(Matrix warps, const Vector& point) {
  const Index scales = point.size() - kVariances;
  for (Index j = 0; j < warps.cols(); ++j) warps(kScale, j) *= std::exp(point(j % scales));
  return warps;
}

}  // namespace

Tuning Tune(const Problem& problem, const Matrix& z, double spread) {
  const bool learn_scales = spread > 0 && z.cols() <= kMostScales;
  Random random(problem.seed, 0x7e);
  const Indices pool = TuningRows(problem.sample, random);
  const Vector chances = TakeRows(problem.emphasis, pool);
  const Indices broad = Select(pool, PickCentres(chances, kBroadRows, random));
  const Prior prior(learn_scales ? z.cols() : 1, z.cols(), learn_scales ? spread : 1);
  const Matrix warps =
      learn_scales ? ChooseWarps(problem, z, broad, prior.mean) : IdentityWarps(z.cols());
  std::vector<Group> groups{MakeGroup(problem, z, warps, broad)};
  Optimum optimum = Descend(problem, groups, prior, StartingPoint(problem, z, broad, prior.mean));

  const auto available = static_cast<Index>(pool.size());
  const Index locals = std::min((available - 1) / kLocalRows - 1, kMostLocalGroups);
  if (locals > 0) {
    const Matrix points = WarpColumns(WithScales(warps, optimum.point), TakeRows(z, pool));
    for (const Index anchor : PickCentres(chances, locals, random)) {
      groups.push_back(
          MakeGroup(problem, z, warps, Select(pool, Nearest(points, anchor, kLocalRows))));
    }
    optimum = Descend(problem, groups, prior, optimum.point);
  }
  const Eigen::Vector4d variances = optimum.point.tail(kVariances).array().exp();
  return {WithScales(warps, optimum.point), variances.head(3), variances(3),
          optimum.parameters / (static_cast<double>(available) * problem.free_targets())};
}

}  // namespace lsgdr::predictor
