// Copies, centres and measures the short columns of wide rows in one trip through memory.
#pragma once

#include "kernels/simd.h"

namespace lsgdr::kernels {

// Each lane holds a column. Lanes past the last column repeat it, and are never stored.
template <bool Adjacent>
static inline void CentreLanes(const Centring& all, Size first) {
  constexpr Size kColumnsAhead = 32;
  const Size lanes = Adjacent ? kLanes : Least(kLanes, all.cols - first);
  const double* x = all.x.data + first * all.x.col_stride;
  const auto load = [&](Size i) {
    if constexpr (Adjacent) return Load(x + i * all.x.row_stride);
    Pack values{};
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane)
      values[lane] = x[i * all.x.row_stride + Least(lane, lanes - 1) * all.x.col_stride];
    return values;
  };
  const Pack origin = load(0);
  Pack shift{};
  for (Size i = 0; i < all.rows; ++i) shift += (load(i) - origin) * all.shares[i];
  const Pack mean = origin + shift;
  Pack squares{};
  Pack sizes{};
  double* out = all.out + first * all.rows;
  for (Size i = 0; i < all.rows; ++i) {
    // The processor cannot follow so many rows at once by itself.
    if (Adjacent && first + kColumnsAhead < all.cols)
      __builtin_prefetch(x + i * all.x.row_stride + kColumnsAhead, 0, 2);
    const Pack centred = load(i) - mean;
    squares += centred * centred * all.shares[i];
    sizes += AtLeast(centred, -centred) * all.shares[i];
#pragma GCC unroll 8
    for (int lane = 0; lane < kLanes; ++lane) {
      if (lane < lanes) out[lane * all.rows + i] = centred[lane];
    }
  }
  for (Size lane = 0; lane < lanes; ++lane) {
    double* moments = all.moments + 3 * (first + lane);
    moments[0] = mean[lane];
    moments[1] = squares[lane];
    moments[2] = sizes[lane];
  }
}

static void Centre(const Centring& arguments) {
  const Centring all = arguments;  // A copy, since the stores could alias the original.
  for (Size first = 0; first < all.cols; first += kLanes) {
    if (all.x.col_stride == 1 && first + kLanes <= all.cols) {
      CentreLanes<true>(all, first);
    } else {
      CentreLanes<false>(all, first);
    }
  }
}

}  // namespace lsgdr::kernels
