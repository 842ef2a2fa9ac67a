#include "learning/mixture.h"

#include <algorithm>
#include <cmath>

#include "learning/prior.h"
#include "statistics/levels.h"

namespace lsgdr {

Array Mixture::Densities(const Residuals& residuals, Matrix& shares) const {
  shares.resize(residuals.values.size(), means.size());
  for (Index c = 0; c < means.size(); ++c) {
    shares.col(c) =
        std::log(chances(c) / std::sqrt(6.283185307179586 * variances(c))) -
        ((residuals.values - means(c)).square() + residuals.variances) * (0.5 / variances(c));
  }
  ExpInPlace(shares);
  Array densities = (1 - chances.sum()) * residuals.outliers + 1e-100;
  for (const auto column : shares.colwise()) densities += column.array();
  const Array inverses = densities.inverse();
  shares.array().colwise() *= inverses;
  return densities;
}

double Mixture::Refit(const Residuals& residuals, const Vector& weights, int steps) {
  // Each Gaussian also gets one imagined row, with a part of the whole variance.
  const double rows = weights.sum() + static_cast<double>(means.size()) + 0.1;
  Matrix shares;
  for (int step = 0; step < steps; ++step) {
    Densities(residuals, shares);
    const double imagined = 0.1 * Variance();
    for (Index c = 0; c < means.size(); ++c) {
      const Array part = shares.col(c).cwiseProduct(weights);
      const double total = part.sum() + 1;
      chances(c) = total / rows;
      means(c) = ((part * residuals.values).sum() + means(c)) / total;
      variances(c) =
          ((part * ((residuals.values - means(c)).square() + residuals.variances)).sum() +
           imagined) /
          total;
    }
  }
  return -(Densities(residuals, shares).log() * weights.array()).sum();
}

Mixture Mixture::Split(const Residuals& residuals, const Vector& weights, Index count) const {
  // Bands of equal weight, which follow skew and several modes, and one broad Gaussian for tails.
  const Levels levels(residuals.values, weights);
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
