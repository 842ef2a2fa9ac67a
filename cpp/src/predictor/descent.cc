#include "predictor/descent.h"

#include <algorithm>
#include <cmath>

#include "linalg/symmetric.h"
#include "runtime/require.h"

namespace lsgdr::predictor {
namespace {

// With heavy tails there may be twice as many, and a log variance may step twice as far.
constexpr int kMostEvaluations = 20;
constexpr double kLongestStep = 1.5;
// The search ends when a step gains less log-likelihood than this. Without noise the likelihood has
// long, gentle ridges, so smooth kernels go on to the second.
constexpr double kLeastStepGain = 0.5;
constexpr double kLeastSmoothGain = 0.04;
// Prior standard deviations of the mean log scale, and of each log variance.
constexpr double kCommonSpread = 1.5;
constexpr double kVarianceSpread = 3;
constexpr double kHeavyTail = 6;
constexpr double kLightTail = 1e6;
// A search that ends on a step that gained this much has not settled.
constexpr double kLargeStepGain = 2;

}  // namespace

Prior::Prior(Index scales, Index coordinates, double spread, Kernels kernels)
    : scales_(scales),
      coordinates_(coordinates),
      kernels_(kernels),
      tail_(has_heavy_tails() ? kHeavyTail : kLightTail),
      mean_(scales + kVariances),
      spreads_(Vector::Constant(mean_.size(), kVarianceSpread)) {
  Amplitudes logs(-1, 0, 1, kAbsent);
  if (has_heavy_tails()) logs << kAbsent, kAbsent, kernels == Kernels::kSmooth ? 4 : kAbsent, 4;
  const double log_count = std::log(static_cast<double>(coordinates));
  double log_scale = 0.3 - log_count / 2;
  if (kernels == Kernels::kAxial) {
    logs << kAbsent, kAbsent, kAbsent, 0;
    log_scale = -std::log(-kGaussianRate) - log_count;
  }
  mean_ << Vector::Constant(scales, log_scale), logs, -1, 0;
  spreads_.head(scales).setConstant(spread);
}

Vector Prior::Departures(const Vector& point) const {
  Vector departures = point - mean_;
  departures.head(scales_).array() -= departures.head(scales_).mean();
  return departures;
}

double Prior::Value(const Vector& point) const {
  const double common = (point - mean_).head(scales_).mean() / kCommonSpread;
  const Vector squares = Departures(point).cwiseQuotient(spreads_).cwiseAbs2();
  return (common * common + tail_ * (squares.array() / tail_).log1p().sum()) / 2;
}

Matrix Prior::Precision(const Vector& point) const {
  const auto count = static_cast<double>(scales_);
  const Vector own = (spreads_.cwiseAbs2() + Departures(point).cwiseAbs2() / tail_).cwiseInverse();
  Matrix precision = own.asDiagonal();
  auto scales = precision.topLeftCorner(scales_, scales_);
  scales.colwise() -= own.head(scales_) / count;
  scales.rowwise() -= own.head(scales_).transpose() / count;
  scales.array() += (own.head(scales_).sum() + 1 / std::pow(kCommonSpread, 2)) / (count * count);
  return precision;
}

Vector WithMatern(Vector point) {
  // The Matern kernel takes over part of what was noise.
  auto variances = point.tail(kVariances);
  variances(2) = variances(kGaussian) / 2 + 1;
  for (const Index variance : {kGaussian, Index{kLinearVariance}})
    variances(variance) = std::min(variances(variance) + 1, kMostLogVariance);
  return point;
}

Optimum Descend(const Problem& problem, const std::vector<Batch>& batches, const Prior& prior,
                Vector point) {
  Matrix precision = prior.Precision(point);
  Likelihood::Derivatives at{Vector::Zero(point.size()), 0 * precision};
  Vector longest = Vector::Constant(point.size(), kLongestStep);
  const int reach = prior.has_heavy_tails() ? 2 : 1;
  longest.tail(kVariances) *= reach;
  double best = INFINITY;
  const double least_gain = prior.has_heavy_tails() ? kLeastSmoothGain : kLeastStepGain;
  double gain = 0;
  double damping = 0;
  Vector trial = point;
  int evaluation = 0;
  for (; evaluation < reach * kMostEvaluations; ++evaluation) {
    const Likelihood likelihood(problem, batches, trial);
    const double value = likelihood.value() + prior.Value(trial);
    if (value < best) {
      gain = best - value;
      best = value;
      point = trial;
      if (gain < least_gain) break;
      at = likelihood.Differentiate();
      precision = prior.Precision(point);
      at.gradient += Multiply(precision, point - prior.mean());
      damping /= 4;
    } else {
      damping = std::max(8 * damping, 2.0);
    }
    Vector step;
    for (double ridge = damping;; ridge = std::max(2 * ridge, 0.1)) {
      Require<Error>(std::isfinite(ridge), "The kernel's likelihood is not finite.");
      const Cholesky curvature(at.information + precision, ridge);
      if (!curvature.ok()) continue;
      step = -curvature.Solve(at.gradient);
      if ((step.array().abs() <= longest.array()).all()) break;
    }
    if (-step.dot(at.gradient) / 2 < least_gain) break;
    trial = (point + step)
                .cwiseMin(prior.has_heavy_tails() ? kMostLogVariance : kMostMaternLogVariance);
  }
  // Rounding the point keeps rounding errors in the data from reaching the model.
  const Cholesky curvature(at.information + precision, 1e-3);
  return {(point * 256).array().round() / 256,
          curvature.ok() ? curvature.Solve(at.information).trace() : 0.0, best,
          evaluation < reach * kMostEvaluations || gain < kLargeStepGain};
}

}  // namespace lsgdr::predictor
