#include "predictor/descent.h"

#include <algorithm>
#include <cmath>

#include "linalg/symmetric.h"
#include "runtime/require.h"

namespace lsgdr::predictor {
namespace {

constexpr int kMostEvaluations = 20;
constexpr double kLongestStep = 1.5;
// The search ends when a step gains less log-likelihood than this.
constexpr double kLeastStepGain = 0.2;
// Prior standard deviations of the mean log scale, and of each log variance.
constexpr double kCommonSpread = 1.5;
constexpr double kVarianceSpread = 3;

}  // namespace

Prior::Prior(Index scales, Index coordinates, double spread) : mean(scales + kVariances) {
  const auto count = static_cast<double>(scales);
  mean << Vector::Constant(scales, 0.3 - std::log(static_cast<double>(coordinates)) / 2), -1, 0, 1,
      -1;
  precision = Matrix::Identity(mean.size(), mean.size()) / std::pow(kVarianceSpread, 2);
  precision.topLeftCorner(scales, scales) =
      (Matrix::Identity(scales, scales).array() - 1 / count) / std::pow(spread, 2) +
      1 / std::pow(count * kCommonSpread, 2);
}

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

}  // namespace lsgdr::predictor
