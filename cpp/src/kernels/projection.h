// Projects rows on a few directions where they lie, which for narrow rows is quicker than copying
// them for a product. The sums are those of a product, term for term.
#pragma once

#include "kernels/simd.h"

namespace lsgdr::kernels {

// Each lane holds a row. Lanes past the last row repeat it, and their sums are never stored.
template <int Outputs, bool Adjacent>
static inline void ProjectLanes(const CentredProduct& all, Size first, Size output) {
  constexpr int kPacks = 2;
  const double* rows[kPacks * kLanes];
  for (Size i = 0; i < (Adjacent ? 1 : kPacks * kLanes); ++i)
    rows[i] = all.x.data + Least(first + i, all.rows - 1) * all.x.row_stride;
  Pack sums[Outputs][kPacks] = {};
  for (Size j = 0; j < all.inputs; ++j) {
    const Size at = j * all.x.col_stride;
#pragma GCC unroll 2
    for (int v = 0; v < kPacks; ++v) {
      Pack values{};
      if constexpr (Adjacent) {
        values = Load(rows[0] + at + v * kLanes);
      } else {
#pragma GCC unroll 8
        for (int lane = 0; lane < kLanes; ++lane) values[lane] = rows[v * kLanes + lane][at];
      }
      values -= all.mean[j];
#pragma GCC unroll 4
      for (int c = 0; c < Outputs; ++c)
        sums[c][v] +=
            values * all.map.data[(output + c) * all.map.row_stride + j * all.map.col_stride];
    }
  }
  for (int c = 0; c < Outputs; ++c) {
    double results[kPacks * kLanes];
    for (int v = 0; v < kPacks; ++v) Store(results + v * kLanes, sums[c][v]);
    double* out = all.out + first * all.out_row_stride + (output + c) * all.out_col_stride;
    for (Size i = 0; i < Least(kPacks * kLanes, all.rows - first); ++i)
      out[i * all.out_row_stride] = results[i];
  }
}

template <int Outputs>
static inline void ProjectOutputs(const CentredProduct& all, Size first, Size output) {
  if constexpr (Outputs > 1) {
    if (output + Outputs > all.outputs) return ProjectOutputs<Outputs - 1>(all, first, output);
  }
  if (all.x.row_stride == 1 && first + 2 * kLanes <= all.rows) {
    ProjectLanes<Outputs, true>(all, first, output);
  } else {
    ProjectLanes<Outputs, false>(all, first, output);
  }
}

static void ProjectCentred(const CentredProduct& arguments) {
  constexpr int kOutputs = 4;
  const CentredProduct all = arguments;  // A copy, since the stores could alias the original.
  for (Size first = 0; first < all.rows; first += 2 * kLanes) {
    for (Size output = 0; output < all.outputs; output += kOutputs)
      ProjectOutputs<kOutputs>(all, first, output);
  }
}

}  // namespace lsgdr::kernels
