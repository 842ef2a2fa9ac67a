#include "statistics/chi_squared.h"

#include <algorithm>
#include <cmath>

#include "linalg/symmetric.h"

namespace lsgdr {

double ChiSquaredTail(double statistic, Index freedom) {
  if (statistic <= 0) return 1;
  const auto mean = static_cast<double>(freedom);
  if (freedom > 2000) {
    // The cube root is then as good as normal (Wilson and Hilferty 1931).
    const double variance = 2 / (9 * mean);
    return std::erfc((std::cbrt(statistic / mean) - 1 + variance) / std::sqrt(2 * variance)) / 2;
  }
  // The finite series, with its terms as logarithms since the first ones may underflow.
  constexpr double kLogGammaOfThreeHalves = -0.1207822376352452;
  const double half = statistic / 2;
  const bool odd = freedom % 2 == 1;
  double tail = odd ? std::erfc(std::sqrt(half)) : 0;
  double log_term = -half + (odd ? std::log(half) / 2 - kLogGammaOfThreeHalves : 0);
  for (Index next = odd ? 3 : 2; next <= freedom; next += 2) {
    tail += std::exp(log_term);
    log_term += std::log(statistic / static_cast<double>(next));
  }
  return std::min(tail, 1.0);
}

double HotellingTail(double statistic, Index freedom, double residual_freedom) {
  if (std::isinf(residual_freedom)) return ChiSquaredTail(statistic, freedom);
  const double factor = std::max(residual_freedom - static_cast<double>(freedom) / 2, 0.5);
  return ChiSquaredTail(factor * std::log1p(statistic / residual_freedom), freedom);
}

double Wald(const Vector& estimate, const Matrix& covariance) {
  return Multiply(estimate.transpose(), Whitener(covariance, 1e-14)).squaredNorm();
}

Vector QValues(const Vector& p_values) {
  Indices order = Range(p_values.size());
  std::sort(order.begin(), order.end(),
            [&](Index a, Index b) { return p_values(a) < p_values(b); });
  Vector q_values(p_values.size());
  double least = 1;
  for (Index rank = p_values.size(); rank > 0; --rank) {
    const double tests_each = static_cast<double>(p_values.size()) / static_cast<double>(rank);
    least = std::min(least, p_values(order[rank - 1]) * tests_each);
    q_values(order[rank - 1]) = least;
  }
  return q_values;
}

}  // namespace lsgdr
