#include "statistics/groups.h"

#include <algorithm>
#include <cmath>

#include "runtime/random.h"

namespace lsgdr {

Index CountGroups(const Indices& groups, Index rows) {
  return groups.empty() ? rows : *std::max_element(groups.begin(), groups.end()) + 1;
}

Indices DealGroups(const Vector& codes, Index count) {
  Indices sets;
  for (const double code : codes)
    sets.push_back(
        Random(static_cast<std::uint64_t>(std::fmod(std::abs(code), 0x1p63))).Below(count));
  return sets;
}

Matrix GroupSums(const Eigen::Ref<const Matrix>& values, const Indices& groups) {
  if (groups.empty()) return values;
  Matrix sums = Matrix::Zero(CountGroups(groups, values.rows()), values.cols());
  for (Index j = 0; j < values.cols(); ++j) {
    for (Index i = 0; i < values.rows(); ++i) sums(groups[i], j) += values(i, j);
  }
  return sums;
}

Vector LeaveOutFactors(const Vector& leverages) {
  // Beyond this, a unit's residual says too little about its error to be scaled up further.
  constexpr double kMostLeverage = 0.7;
  return (1 - leverages.array().max(0.0).min(kMostLeverage)).inverse();
}

// From half the mean squared difference of two rows: in one group, and in two.
Vector GroupCorrelations(const Matrix& values, const Vector& weights, const Indices& groups) {
  Vector correlations = Vector::Zero(values.cols());
  const Vector totals = GroupSums(weights, groups);
  const double total = weights.sum();
  const double pairs_within = totals.squaredNorm() - weights.squaredNorm();
  const double pairs_between = total * total - totals.squaredNorm();
  if (pairs_within <= 1e-12 * weights.squaredNorm()) return correlations;
  for (Index j = 0; j < values.cols(); ++j) {
    const Vector centred = values.col(j).array() - values.col(j).dot(weights) / total;
    const Vector weighted = weights.cwiseProduct(centred);
    const Vector squares = GroupSums(weighted.cwiseProduct(centred), groups);
    const double within = totals.dot(squares) - GroupSums(weighted, groups).squaredNorm();
    const double between = total * squares.sum() - within;
    if (between > 0)
      correlations(j) = std::clamp(1 - within / pairs_within * pairs_between / between, 0.0, 1.0);
  }
  return correlations;
}

double GroupMates(const Vector& weights, const Indices& groups) {
  return std::max(GroupSums(weights, groups).squaredNorm() / weights.squaredNorm() - 1, 0.0);
}

double DesignEffect(const Matrix& x, const Matrix& residuals, const Vector& weights,
                    const Indices& groups) {
  if (groups.empty() || x.cols() == 0 || residuals.cols() == 0) return 1;
  return 1 + GroupMates(weights, groups) * GroupCorrelations(x, weights, groups).maxCoeff() *
                 GroupCorrelations(residuals, weights, groups).maxCoeff();
}

}  // namespace lsgdr
