// The distinct values of a weighted column, ascending, with their ranks.
#pragma once

#include "linalg/dense.h"

namespace lsgdr {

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

}  // namespace lsgdr
