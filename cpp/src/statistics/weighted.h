// Moments of weighted rows.
#pragma once

#include "linalg/symmetric.h"

namespace lsgdr {

struct Moments {
  double mean;
  double deviation;
};

// For weights that sum to 1. Safe where squares of the values would overflow or underflow.
Moments WeightedMoments(const Eigen::Ref<const Vector>& values, const Vector& shares);

// a' diag(weights) a, for weights that are not negative.
Matrix WeightedGram(const Eigen::Ref<const Matrix>& a, const Vector& weights);
// a' diag(weights) b.
Matrix WeightedProduct(const Operand& a, const Vector& weights, const Eigen::Ref<const Matrix>& b);
// Subtracts each column's weighted mean.
Matrix Centred(Matrix columns, const Vector& weights);
// Combinations of the columns with mean 0 and unit covariance, the largest first. Those whose
// variance is below `tolerance` times the largest are left out.
Matrix Decorrelated(Matrix columns, const Vector& weights, double tolerance);
// The weighted mean of the rows' outer products.
Matrix MeanSquare(const Matrix& values, const Vector& weights);
// The principal components that have a thousandth of the first one's variance, and at least one.
Spectrum MainComponents(const Matrix& centred, const Vector& weights);

}  // namespace lsgdr
