#include "predictor/tuning.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "data/prior_scale.h"
#include "learning/warp.h"
#include "linalg/symmetric.h"
#include "predictor/bends.h"
#include "selection/folds.h"
#include "statistics/weighted.h"

namespace lsgdr::predictor {
namespace {

// A batch of rows from all over shows the broad shape, and batches of neighbours the detail. On
// many coordinates the first is twice as long: a shorter one has too few near pairs, and takes
// detail for noise.
constexpr Index kBatchRows = 256;
constexpr Index kMostLocalBatches = 4;
constexpr double kAxialSpread = 1.2;
// Warps are kept unless they lose this much log-likelihood for each target.
constexpr double kWarpMargin = 3;
// Smooth kernels are tried if the Matern kernels have this many times the noise's variance and, but
// for few rows, the smoothest has most of it. They must gain this much log-likelihood.
constexpr double kLittleNoise = 4;
constexpr Index kFewRows = 200;
constexpr double kSmoothMargin = 2;
// For a simulator, a Gaussian kernel of less variance than this is tried again with a short reach.
constexpr double kClearAmplitude = 200;
constexpr double kShortLogScale = 0.5;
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
  if (!problem.family.measured || rows < kRowsPerFreeScale * scales) return false;
  return (problem.simulated && rows <= kFewRows) ||
         (amplitudes.sum() > kLittleNoise &&
          (rows <= kFewRows || 2 * amplitudes(2) > amplitudes.sum()));
}

// For a search that follows one with other kernels.
double FirstLogAmplitude(const Amplitudes& earlier) {
  constexpr double kMost = 8;
  return std::clamp(std::log(earlier.sum()), -kMost, kMost);
}

class Tuner {
 public:
  Tuner(const Problem& problem, const Coordinates& coordinates, Distance distance)
      : problem_(problem),
        z_(coordinates.Of(problem.sample.x)),
        bends_(!coordinates.inputs.empty() || coordinates.count() == 1),
        distance_(distance),
        random_(problem.seed, 0x7e),
        pool_(TuningRows(problem.sample, random_)),
        chances_(TakeRows(problem.emphasis, pool_)) {
    const bool few = coordinates.inputs.empty() && z_.cols() <= kFewCoordinates;
    broad_ = Among(pool_, PickCentres(chances_, few ? kBatchRows : 2 * kBatchRows, random_));
  }

  Choice Rough(bool learn_scales, double spread) const {
    const Prior prior(learn_scales ? z_.cols() : 1, z_.cols(), learn_scales ? spread : 1,
                      Kernels::kMatern);
    const Matrix warps = learn_scales ? ChooseWarps(prior.mean()) : IdentityWarps(z_.cols());
    return Search(prior, warps, StartingPoint(problem_, z_, broad_, prior.mean()));
  }

  Index broad_rows() const { return static_cast<Index>(broad_.size()); }

  // From the result of Rough.
  Tuning Complete(const Choice& rough) {
    Tuning tuning = Finish(RoughOrSmooth(rough));
    tuning.first_value = rough.optimum.value;
    return tuning;
  }

  Choice Search(const Prior& prior, const Matrix& warps, const Vector& start) const {
    return {prior, warps, Descend(problem_, Batches({broad_}, warps), prior, start)};
  }

  // Goes on with batches of neighbours beside the broad one.
  Tuning Finish(Choice choice) {
    auto& [prior, warps, optimum] = choice;
    const Index available = chances_.size();
    const Index locals = std::min((available - 1) / kBatchRows - 1, kMostLocalBatches);
    if (locals > 0) {
      std::vector<Indices> sets{broad_};
      const Matrix points = WarpColumns(WithScales(warps, optimum.point), TakeRows(z_, pool_));
      for (const Index anchor : PickCentres(chances_, locals, random_))
        sets.push_back(Among(pool_, Nearest(points, anchor, kBatchRows)));
      optimum = Descend(problem_, Batches(sets, warps), prior, optimum.point);
    }
    Tuning tuning =
        TuningAt(optimum, warps, static_cast<double>(available) * problem_.free_targets());
    if (distance_ == Distance::kAxial) tuning.widths = kRoundedWidth * tuning.scales;
    // The choice of kernel and of logarithms counts too, and free scales fit more closely.
    if (prior.has_heavy_tails()) tuning.freedom *= 2;
    return tuning;
  }

 private:
  std::vector<Batch> Batches(const std::vector<Indices>& sets, const Matrix& warps) const {
    std::vector<Batch> batches(sets.size());
    problem_.context.ParallelFor(static_cast<Index>(sets.size()), [&](Index b) {
      batches[b] = MakeBatch(problem_, z_, warps, sets[b]);
      batches[b].distance = distance_;
    });
    return batches;
  }

  double Loss(const Matrix& warps, const Vector& point) const {
    return Likelihood(problem_, Batches({broad_}, warps), point).value();
  }

  Matrix ChooseWarps(const Vector& point) const {
    Matrix fitted = FitWarps(TakeRows(z_, broad_));
    // A warp keeps its coordinate's spread, which is small where few rows differ from the rest.
    const Vector shares = problem_.sample.weights / problem_.sample.weights.sum();
    for (Index j = 0; j < z_.cols(); ++j) {
      const double spread = WeightedMoments(z_.col(j), shares).deviation;
      const double warped =
          WeightedMoments(WarpColumns(fitted.col(j), z_.col(j)), shares).deviation;
      if (PriorScale(z_.col(j), shares) > 1 && warped > 0) fitted(kScale, j) *= spread / warped;
    }
    const Matrix none = IdentityWarps(z_.cols());
    const double margin = kWarpMargin * problem_.free_targets();
    return fitted.row(kRate).isZero(0) || Loss(fitted, point) < Loss(none, point) + margin ? fitted
                                                                                           : none;
  }

  Choice RoughOrSmooth(const Choice& rough) const {
    if (!MayBeSmooth(problem_, rough, broad_rows())) return rough;
    Choice smooth = Smooth(rough);
    return smooth.optimum.value < rough.optimum.value - (problem_.simulated ? 0 : kSmoothMargin)
               ? smooth
               : rough;
  }

  // A search that has all four kernels from the start keeps to whichever it first favours.
  Choice Smooth(const Choice& rough) const {
    Vector start = rough.optimum.point;
    start.head(start.size() - kVariances).array() += 0.5;
    start.tail(kVariances).head(kLinearVariance) << kAbsent, kAbsent, kAbsent,
        FirstLogAmplitude(AmplitudesAt(rough.optimum.point));
    Choice smooth = Search(rough.prior.For(Kernels::kGaussian), rough.warps, start);
    // What looks like noise in a few runs of a simulator is detail, which a short reach may catch.
    if (problem_.simulated && AmplitudesAt(smooth.optimum.point).sum() < kClearAmplitude) {
      start.head(start.size() - kVariances).setConstant(kShortLogScale);
      start.tail(kVariances)(kGaussian) = std::log(kClearAmplitude);
      Choice detailed = Search(smooth.prior, rough.warps, start);
      if (detailed.optimum.value < smooth.optimum.value) smooth = std::move(detailed);
    }
    const auto evaluate = [&](const Matrix& warps, const Vector& point, bool search) {
      return search ? Search(smooth.prior, warps, point).optimum
                    : Optimum{point, 0, Loss(warps, point)};
    };
    if (bends_) Bend(z_, evaluate, smooth.warps, smooth.optimum);
    Choice mixed =
        Search(rough.prior.For(Kernels::kSmooth), smooth.warps, WithMatern(smooth.optimum.point));
    return mixed.optimum.value < smooth.optimum.value ? mixed : smooth;
  }

  const Problem& problem_;
  Matrix z_;
  bool bends_;  // Logarithms suit inputs, but seldom mixtures of them.
  Distance distance_;
  Random random_;
  Indices pool_;
  Vector chances_;
  Indices broad_;
};

}  // namespace

Tuning TuningAt(const Optimum& optimum, const Matrix& warps, double values) {
  const Vector variances = optimum.point.tail(kVariances).array().exp();
  const Matrix scaled = WithScales(warps, optimum.point);
  return {scaled,
          AmplitudesAt(optimum.point),
          variances(kLinearVariance),
          optimum.parameters / values,
          variances(kNuisanceVariance),
          optimum.settled,
          scaled.row(kScale).cwiseQuotient(warps.row(kScale))};
}

Tuning Tune(const Problem& problem, const Coordinates& coordinates, double spread) {
  Tuner tuner(problem, coordinates, Distance::kEuclidean);
  return tuner.Complete(tuner.Rough(spread > 0 && coordinates.count() <= kMostScales, spread));
}

std::optional<Tuning> TuneAgainst(const Problem& problem, const Coordinates& coordinates,
                                  double spread, const Tuning& rival) {
  constexpr double kLeastGainEach = 0.08;
  Tuner tuner(problem, coordinates, Distance::kEuclidean);
  const Choice rough = tuner.Rough(true, spread);
  const double values = static_cast<double>(tuner.broad_rows()) * problem.free_targets();
  if (rough.optimum.value > rival.first_value - kLeastGainEach * values) return std::nullopt;
  return tuner.Complete(rough);
}

Tuning TuneAxial(const Problem& problem, const Coordinates& coordinates, const Tuning& euclidean) {
  const Index count = coordinates.count();
  const Prior prior(count, count, kAxialSpread, Kernels::kAxial);
  Matrix warps = euclidean.warps;
  warps.row(kScale).array() /= euclidean.scales.transpose().array();
  const Eigen::ArrayXd logs = euclidean.scales.array().log();
  Vector start = prior.mean();
  start.head(count).array() +=
      (logs - logs.mean()).max(-2 * kAxialSpread).min(2 * kAxialSpread) - 1;
  start.tail(kVariances).segment(kGaussian, 2) << FirstLogAmplitude(euclidean.amplitudes),
      std::min(std::log(euclidean.linear), FirstLogAmplitude(euclidean.amplitudes));
  Tuner tuner(problem, coordinates, Distance::kAxial);
  return tuner.Finish(tuner.Search(prior, warps, start));
}

}  // namespace lsgdr::predictor
