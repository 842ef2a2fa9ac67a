#include "learning/mixture.h"

#include <algorithm>
#include <cmath>

#include "kernels/kernels.h"
#include "learning/prior.h"
#include "statistics/levels.h"

namespace lsgdr {
namespace {

// Enough rows to start the bands from.
constexpr Index kMostSortedRows = 256;

double OverRows(const Mixture& mixture, const Residuals& residuals, const Vector& weights,
                double* moments, double* location_scores, double* scale_scores) {
  const Array precisions = mixture.variances.inverse();
  const Array log_heights = (mixture.chances * (precisions / 6.283185307179586).sqrt()).log();
  return kernels::Active().mixture(
      {weights.size(), precisions.size(), residuals.values.data(), residuals.variances.data(),
       residuals.outliers.data(), weights.data(), log_heights.data(), mixture.means.data(),
       precisions.data(), 1 - mixture.chances.sum(), moments, location_scores, scale_scores});
}

}  // namespace

double Mixture::Loss(const Residuals& residuals, const Vector& weights, Output scores) const {
  return -OverRows(*this, residuals, weights, nullptr, scores.col(0).data(), scores.col(1).data());
}

double Mixture::Refit(const Residuals& residuals, const Vector& weights, int steps,
                      Matrix& scores) {
  // Each Gaussian also gets one imagined row, with a part of the whole variance.
  const double rows = weights.sum() + static_cast<double>(means.size()) + 0.1;
  Matrix moments(3, means.size());
  for (int step = 0; step < steps; ++step) {
    OverRows(*this, residuals, weights, moments.data(), nullptr, nullptr);
    const double imagined = 0.1 * Variance();
    for (Index c = 0; c < means.size(); ++c) {
      const double total = moments(0, c) + 1;
      const double shift = moments(1, c) / total;
      chances(c) = total / rows;
      means(c) += shift;
      variances(c) = (moments(2, c) - shift * shift * (total + 1) + imagined) / total;
    }
  }
  scores.resize(weights.size(), 2);
  return Loss(residuals, weights, scores);
}

Mixture Mixture::Split(const Residuals& residuals, const Vector& weights, Index count) const {
  // Bands of equal weight, which follow skew and several modes, and one broad Gaussian for tails.
  const auto some = Eigen::seq(0, weights.size() - 1, (weights.size() - 1) / kMostSortedRows + 1);
  const Levels levels(residuals.values(some).matrix(), weights(some));
  const auto bands = static_cast<double>(count - 1);
  Mixture split{Array::Constant(count, chances.sum() / static_cast<double>(count)),
                Array::Constant(count, means(0)), Array::Constant(count, 1.5 * Variance())};
  for (Index c = 1; c < count; ++c) {
    const auto at = [&](double part) {
      return levels.Quantile((static_cast<double>(c) - part) / bands);
    };
    split.means(c) = at(0.5);
    split.variances(c) = std::pow(at(0.2) - at(0.8), 2) / 2 + 1e-4 * Variance();
  }
  return split;
}

double Mixture::Charge() const {
  return kPrior.noise_component * static_cast<double>(means.size() - 1);
}

double Mixture::Variance() const {
  return (chances * (variances + (means - Mean()).square())).sum() / chances.sum();
}

}  // namespace lsgdr
