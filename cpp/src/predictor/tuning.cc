#include "predictor/tuning.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "learning/warp.h"
#include "linalg/symmetric.h"
#include "predictor/bends.h"
#include "selection/folds.h"

namespace lsgdr::predictor {
namespace {

// One batch of rows from all over shows the broad shape, and batches of neighbours the detail.
constexpr Index kBroadRows = 512;
constexpr Index kLocalRows = 256;
constexpr Index kMostLocalBatches = 8;
// Warps are kept unless they lose this much log-likelihood for each target.
constexpr double kWarpMargin = 3;
// Smooth kernels are tried if the Matern kernels have this many times the noise's variance and, but
// for few rows, the smoothest has most of it. They must gain this much log-likelihood.
constexpr double kLittleNoise = 4;
constexpr Index kFewRows = 200;
constexpr double kSmoothMargin = 2;
// Their prior holds the scales loosely, so each needs this many rows.
constexpr Index kRowsPerFreeScale = 3;

// The likelihood is not weighted, so rows of small weight are thinned out instead.
Indices TuningRows(const Sample& sample, Random& random) {
  Indices rows;
  for (Index i = 0; i < sample.count(); ++i) {
    if (random.Uniform() < 2 * sample.weights(i)) rows.push_back(i);
  }
  return rows.size() < 5 ? Range(sample.count()) : rows;
}

Batch MakeBatch(const Problem& problem, const Matrix& z, const Matrix& warps, const Indices& rows) {
  const Matrix taken = TakeRows(z, rows);
  const Index grouped = problem.has_groups() ? taken.rows() : 0;
  const auto together = [&](Index a, Index b) {
    return problem.unit[rows[a]] == problem.unit[rows[b]] ? 1.0 : 0.0;
  };
  return {WarpColumns(warps, taken),
          1 + Gram(taken.leftCols(SlopeCount(z.cols()))).array() / static_cast<double>(z.cols()),
          TakeRows(problem.winsorised, rows), Matrix::NullaryExpr(grouped, grouped, together)};
}

Matrix ChooseWarps(const Problem& problem, const Matrix& z, const Indices& rows,
                   const Vector& point) {
  const auto loss = [&](const Matrix& warps) {
    const std::vector<Batch> batches{MakeBatch(problem, z, warps, rows)};
    return Likelihood(problem, batches, point).value();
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
  double& linear = point(point.size() - kVariances + kLinearVariance);
  linear = std::clamp(std::log(ratio + 1e-300), linear, kMostMaternLogVariance);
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

// A kernel with its unscaled warps, for the broad batch.
struct Choice {
  Prior prior;
  Matrix warps;
  Optimum optimum;
};

bool MayBeSmooth(const Problem& problem, const Choice& rough, Index rows) {
  const Amplitudes amplitudes = AmplitudesAt(rough.optimum.point);
  const Index scales = rough.optimum.point.size() - kVariances;
  return !problem.has_classes() && rows >= kRowsPerFreeScale * scales &&
         amplitudes.sum() > kLittleNoise &&
         (rows <= kFewRows || 2 * amplitudes(2) > amplitudes.sum());
}

// A search that has all four kernels from the start keeps to whichever it first favours.
Choice ChooseSmooth(const Problem& problem, const Matrix& z, const Indices& rows,
                    const Choice& rough) {
  constexpr double kFirstLogAmplitude = 8;
  Choice smooth{rough.prior.For(Kernels::kGaussian), rough.warps, rough.optimum};
  const auto descend = [&](const Prior& prior, const Vector& start) {
    return Descend(problem, {MakeBatch(problem, z, smooth.warps, rows)}, prior, start);
  };
  Vector start = rough.optimum.point;
  start.head(start.size() - kVariances).array() += 0.5;
  start.tail(kVariances).head(kLinearVariance) << kAbsent, kAbsent, kAbsent,
      std::min(std::log(AmplitudesAt(rough.optimum.point).sum()), kFirstLogAmplitude);
  smooth.optimum = descend(smooth.prior, start);
  const auto evaluate = [&](const Matrix& warps, const Vector& point, bool search) {
    const std::vector<Batch> batches{MakeBatch(problem, z, warps, rows)};
    return search ? Descend(problem, batches, smooth.prior, point)
                  : Optimum{point, 0, Likelihood(problem, batches, point).value()};
  };
  Bend(z, evaluate, smooth.warps, smooth.optimum);
  const Prior both = rough.prior.For(Kernels::kSmooth);
  const Optimum mixed = descend(both, WithMatern(smooth.optimum.point));
  return mixed.value < smooth.optimum.value ? Choice{both, smooth.warps, mixed} : smooth;
}

}  // namespace

Tuning TuningAt(const Optimum& optimum, const Matrix& warps, double values) {
  const Vector variances = optimum.point.tail(kVariances).array().exp();
  return {WithScales(warps, optimum.point), AmplitudesAt(optimum.point),
          variances(kLinearVariance),       optimum.parameters / values,
          variances(kNuisanceVariance),     optimum.settled};
}

Tuning Tune(const Problem& problem, const Matrix& z, double spread) {
  const bool learn_scales = spread > 0 && z.cols() <= kMostScales;
  Random random(problem.seed, 0x7e);
  const Indices pool = TuningRows(problem.sample, random);
  const Vector chances = TakeRows(problem.emphasis, pool);
  const Indices broad = Select(pool, PickCentres(chances, kBroadRows, random));
  Choice choice{
      Prior(learn_scales ? z.cols() : 1, z.cols(), learn_scales ? spread : 1, Kernels::kMatern),
      IdentityWarps(z.cols()),
      {}};
  auto& [prior, warps, optimum] = choice;
  if (learn_scales) warps = ChooseWarps(problem, z, broad, prior.mean());
  optimum = Descend(problem, {MakeBatch(problem, z, warps, broad)}, prior,
                    StartingPoint(problem, z, broad, prior.mean()));
  if (MayBeSmooth(problem, choice, static_cast<Index>(broad.size()))) {
    Choice smooth = ChooseSmooth(problem, z, broad, choice);
    if (smooth.optimum.value < optimum.value - kSmoothMargin) choice = std::move(smooth);
  }

  std::vector<Batch> batches{MakeBatch(problem, z, warps, broad)};
  const auto available = static_cast<Index>(pool.size());
  const Index locals = std::min((available - 1) / kLocalRows - 1, kMostLocalBatches);
  if (locals > 0) {
    const Matrix points = WarpColumns(WithScales(warps, optimum.point), TakeRows(z, pool));
    for (const Index anchor : PickCentres(chances, locals, random)) {
      batches.push_back(
          MakeBatch(problem, z, warps, Select(pool, Nearest(points, anchor, kLocalRows))));
    }
    optimum = Descend(problem, batches, prior, optimum.point);
  }
  return TuningAt(optimum, warps, static_cast<double>(available) * problem.free_targets());
}

}  // namespace lsgdr::predictor
