#include "predictor/tuning.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "data/table.h"
#include "linalg/symmetric.h"
#include "predictor/kernel.h"
#include "predictor/likelihood.h"
#include "predictor/warp.h"
#include "runtime/require.h"
#include "selection/folds.h"

namespace lsgdr::predictor {
namespace {

// One group of rows from all over shows the broad shape, and groups of neighbours the detail.
constexpr Index kBroadRows = 512;
constexpr Index kLocalRows = 256;
constexpr Index kMostLocalGroups = 8;
constexpr Index kMostScales = 256;
constexpr int kMostEvaluations = 20;
constexpr double kLongestStep = 1.5;
// The search ends when a step gains less log-likelihood than this.
constexpr double kLeastStepGain = 0.2;
// Warps are kept unless they lose this much log-likelihood for each target.
constexpr double kWarpMargin = 3;
// Prior standard deviations of the mean log scale, and of each log variance.
constexpr double kCommonSpread = 1.5;
constexpr double kVarianceSpread = 3;
// Beyond this, rounding swamps the noise.
constexpr double kMostLogVariance = 20;

// A normal prior on the point. It draws the scales toward each other, which keeps few rows from
// overfitting them.
struct Prior {
  Prior(Index scales, Index coordinates, double spread) : mean(scales + kVariances) {
    const auto count = static_cast<double>(scales);
    mean << Vector::Constant(scales, 0.3 - std::log(static_cast<double>(coordinates)) / 2), -1, 0,
        1, -1;
    precision = Matrix::Identity(mean.size(), mean.size()) / std::pow(kVarianceSpread, 2);
    precision.topLeftCorner(scales, scales) =
        (Matrix::Identity(scales, scales).array() - 1 / count) / std::pow(spread, 2) +
        1 / std::pow(count * kCommonSpread, 2);
  }

  Vector Gradient(const Vector& point) const { return Multiply(precision, point - mean); }
  double Value(const Vector& point) const { return Gradient(point).dot(point - mean) / 2; }

  Vector mean;
  Matrix precision;
};

struct Optimum {
  Vector point;
  double parameters = 0;  // Their effective number.
};

// Newton's method, with damping that grows when a step fails.
Optimum Descend(const Problem& problem, const std::vector<Group>& groups, const Prior& prior,
                Vector point) {
  Likelihood::Derivatives at{Vector::Zero(point.size()), 0 * prior.precision};
  double best = INFINITY;
  double damping = 0;
  Vector trial = point;
  for (int evaluation = 0; evaluation < kMostEvaluations; ++evaluation) {
    const Likelihood likelihood(problem, groups, trial);
    const double value = likelihood.value() + prior.Value(trial);
    if (value < best) {
      const bool settled = best - value < kLeastStepGain;
      best = value;
      point = trial;
      if (settled) break;
      at = likelihood.Differentiate();
      at.gradient += prior.Gradient(point);
      damping /= 4;
    } else {
      damping = std::max(8 * damping, 2.0);
    }
    Vector step;
    for (double ridge = damping;; ridge = std::max(2 * ridge, 0.1)) {
      Require<Error>(std::isfinite(ridge), "The kernel's likelihood is not finite.");
      const Cholesky curvature(at.information + prior.precision, ridge);
      if (!curvature.ok()) continue;
      step = -curvature.Solve(at.gradient);
      if (step.cwiseAbs().maxCoeff() <= kLongestStep) break;
    }
    if (-step.dot(at.gradient) / 2 < kLeastStepGain) break;
    trial = (point + step).cwiseMin(kMostLogVariance);
  }
  // Rounding the point keeps rounding errors in the data from reaching the model.
  const Cholesky curvature(at.information + prior.precision, 1e-3);
  return {(point * 256).array().round() / 256,
          curvature.ok() ? curvature.Solve(at.information).trace() : 0.0};
}

// The likelihood is not weighted, so rows of small weight are thinned out instead.
Indices TuningRows(const Sample& sample, Random& random) {
  Indices rows;
  for (Index i = 0; i < sample.rows(); ++i) {
    if (random.Uniform() < 2 * sample.weights(i)) rows.push_back(i);
  }
  return rows.size() < 5 ? Range(sample.rows()) : rows;
}

Group MakeGroup(const Problem& problem, const Matrix& z, const Matrix& warps, const Indices& rows) {
  const Matrix taken = TakeRows(z, rows);
  return {WarpColumns(warps, taken),
          1 + Gram(taken.leftCols(SlopeCount(z.cols()))).array() / static_cast<double>(z.cols()),
          TakeRows(problem.targets, rows)};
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
  Optimum optimum = Descend(problem, groups, prior, prior.mean);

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
