// Functions of y whose conditional means show its location, spread, shape and edges.
#pragma once

#include "linalg/dense.h"

namespace lsgdr::adaptive {

inline constexpr double kPi = 3.141592653589793;

// Columns with mean 0 and unit covariance.
Matrix DescribeTarget(const Matrix& y, Index classes, const Vector& weights);

// For each class, its group from 0 on. The rarest of very many classes share one, and classes
// without rows join the first.
Indices GroupClasses(const Vector& codes, Index classes, const Vector& weights);

}  // namespace lsgdr::adaptive
