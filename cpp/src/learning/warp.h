// Monotone maps that pull in the tails of a skewed column, so that one kernel width or one law of
// noise suits its whole range.
#pragma once

#include <cmath>
#include <optional>

#include "linalg/dense.h"

namespace lsgdr {

// The rows of a matrix of warps, which has a column for each coordinate.
enum WarpPart : char { kAnchor, kRate, kOffset, kScale, kWarpParts };

using Warp = Eigen::Vector4d;
inline Warp IdentityWarp() { return {0, 0, 0, 1}; }

// scale (asinh(rate (z - anchor)) - offset). A rate of zero leaves out the asinh.
template <typename Parts>
double Warped(const Parts& warp, double z) {
  const double shifted = z - warp(kAnchor);
  const double bent = warp(kRate) == 0 ? shifted : std::asinh(warp(kRate) * shifted);
  return warp(kScale) * (bent - warp(kOffset));
}

// The warp whose central quantiles are nearest to normal, if it is much nearer than none.
std::optional<Warp> FitWarpToQuantiles(const Vector& y, const Vector& weights);

Matrix IdentityWarps(Index count);

// For each standardised column, the warp that makes it most nearly standard normal.
Matrix FitWarps(const Matrix& z);

Matrix WarpColumns(const Matrix& warps, const Matrix& z);

}  // namespace lsgdr
