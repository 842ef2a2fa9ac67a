// Tests and intervals from the chi-squared distribution.
#pragma once

#include "linalg/dense.h"

namespace lsgdr {

// The chance of a larger statistic.
double ChiSquaredTail(double statistic, Index freedom);

// Likewise for a Wald statistic whose covariance is estimated with `residual_freedom` degrees of
// freedom, which may be infinite. By Bartlett's approximation to Hotelling's distribution.
double HotellingTail(double statistic, Index freedom, double residual_freedom);

// The squared length of an estimate, in units of its covariance.
double Wald(const Vector& estimate, const Matrix& covariance);

// The normal law's 97.5% point, and Student's over it.
inline constexpr double kNormalQuantile = 1.959964;
inline double StudentWidening(double freedom) { return 1 + (1.21 + 1.9 / freedom) / freedom; }

// Benjamini and Hochberg's: the least false discovery rate at which each test is a finding.
Vector QValues(const Vector& p_values);

}  // namespace lsgdr
