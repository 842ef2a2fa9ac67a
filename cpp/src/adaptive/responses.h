// Functions of y whose conditional means show its location, spread, shape and edges.
#pragma once

#include "linalg/dense.h"

namespace lsgdr::adaptive {

// The distinct values of a column, ascending.
struct Levels {
  Levels(const Vector& column, const Vector& weights);

  // The value whose rank is `share`, by interpolation.
  double Quantile(double share) const;
  // The standard deviation of a normal law with the same central range. Never zero if the column
  // varies.
  double Spread() const;

  Vector values;
  Vector shares;  // Of the weight.
  Vector ranks;   // The share below each value, plus half its own.
  Indices of_row;
};

// Columns with mean 0 and unit covariance.
Matrix DescribeTarget(const Matrix& y, Index classes, const Vector& weights);

// For each class, its group from 0 on. The rarest of very many classes share one, and classes
// without rows join the first.
Indices GroupClasses(const Vector& codes, Index classes, const Vector& weights);

}  // namespace lsgdr::adaptive
