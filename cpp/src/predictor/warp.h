// Monotone maps that pull in the tails of skewed coordinates, so that one kernel width suits their
// whole range.
#pragma once

#include <cmath>

#include "linalg/dense.h"

namespace lsgdr::predictor {

// The rows of a matrix of warps, which has a column for each coordinate.
enum WarpPart : char { kAnchor, kRate, kOffset, kScale, kWarpParts };

// scale (asinh(rate (z - anchor)) - offset). A rate of zero leaves out the asinh.
inline double Warp(const Matrix& warps, Index j, double z) {
  const double shifted = z - warps(kAnchor, j);
  const double bent = warps(kRate, j) == 0 ? shifted : std::asinh(warps(kRate, j) * shifted);
  return warps(kScale, j) * (bent - warps(kOffset, j));
}

Matrix IdentityWarps(Index count);

// For each standardised column, the warp that makes it most nearly standard normal.
Matrix FitWarps(const Matrix& z);

Matrix WarpColumns(const Matrix& warps, const Matrix& z);

}  // namespace lsgdr::predictor
