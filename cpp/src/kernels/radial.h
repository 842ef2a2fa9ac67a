// The predictor's kernels, and distances that are summed along the axes.
#pragma once

#include "kernels/elementwise.h"

namespace lsgdr::kernels {

static inline Pack Root(Pack x) {
#pragma GCC unroll 8
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrt(x[lane]);
  return x;
}

namespace {

class AxialGap {
 public:
  explicit AxialGap(double width) : width_(width), bend_(1 / (3 * width * width)) {}

  // Plus a third of the width.
  Pack Raised(Pack difference) const {
    const auto size =
        reinterpret_cast<Pack>(reinterpret_cast<Bits>(difference) & (~std::uint64_t{0} >> 1));
    const Pack inside = AtLeast(width_ - size, Pack{});
    return size + inside * inside * (inside * bend_);
  }

 private:
  double width_;
  double bend_;
};

}  // namespace

// A weighted sum runs in eight lanes on every instruction set, so that a saved model rounds alike
// on each. The density of a noise-free model is narrow enough to show the mean's last digits.
constexpr int kSummedPacks = 8 / kLanes;

template <bool Decays, bool HasPole, bool HasBell>
static void MapRadialParts(const Radial& arguments) {
  const Radial f = arguments;  // A copy, since the stores could alias the original.
  const auto value = [&](Pack squared) {
    squared =
        AtMost(AtLeast(squared, Pack{}), Splat(kLeastExponent * kLeastExponent)) + f.softening;
    Pack sum{};
    if constexpr (Decays) {
      const Pack r = Root(squared);
      sum = (f.quadratic * r + f.linear) * r + f.constant;
      if constexpr (HasPole) sum += f.pole / r;
      sum *= Exp(-r);
    }
    if constexpr (HasBell) sum += f.bell * Exp(f.bell_rate * squared);
    return sum;
  };
  for (Size j = 0; j < f.cols; ++j) {
    double* values = f.values + j * f.stride;
    Pack totals[kSummedPacks] = {};
    const auto map = [&](Size i, Size lanes, Pack& total) {
      const Pack pack = value(LoadFirst(values + i, lanes));
      if (f.weights) {
        total += pack * LoadFirst(f.weights + i, lanes);
      } else {
        StoreFirst(values + i, pack, lanes);
      }
    };
    Size i = 0;
    while (i + kSummedPacks * kLanes <= f.rows) {
#pragma GCC unroll 4
      for (int p = 0; p < kSummedPacks; ++p, i += kLanes) map(i, kLanes, totals[p]);
    }
    for (int p = 0; i < f.rows; ++p, i += kLanes) map(i, Least(kLanes, f.rows - i), totals[p]);
    if (!f.weights) continue;
    double sum = 0;
    for (const Pack& total : totals) {
      for (int lane = 0; lane < kLanes; ++lane) sum += total[lane];
    }
    values[0] = sum;
  }
}

static void MapRadial(const Radial& f) {
  if (f.pole != 0) {
    return f.bell != 0 ? MapRadialParts<true, true, true>(f) : MapRadialParts<true, true, false>(f);
  }
  if (f.constant == 0 && f.linear == 0 && f.quadratic == 0)
    return MapRadialParts<false, false, true>(f);
  return f.bell != 0 ? MapRadialParts<true, false, true>(f) : MapRadialParts<true, false, false>(f);
}

template <int Columns>
static inline void AxialColumns(const PointPairs& pairs, Size j, double* out, Size stride) {
  double rise = 0;
  for (Size p = 0; p < pairs.dims; ++p) rise += pairs.widths[p] / 3;
  for (Size i = 0; i < pairs.rows; i += kLanes) {
    const Size lanes = Least(kLanes, pairs.rows - i);
    Pack sums[Columns] = {};
    for (Size p = 0; p < pairs.dims; ++p) {
      const Pack a = LoadFirst(pairs.a + p * pairs.a_stride + i, lanes);
      const AxialGap gap(pairs.widths[p]);
      const double* b = pairs.b.data + p * pairs.b.row_stride + j * pairs.b.col_stride;
#pragma GCC unroll 8
      for (int c = 0; c < Columns; ++c) sums[c] += gap.Raised(a - b[c * pairs.b.col_stride]);
    }
#pragma GCC unroll 8
    for (int c = 0; c < Columns; ++c) StoreFirst(out + (j + c) * stride + i, sums[c] - rise, lanes);
  }
}

static void AxialDistances(const PointPairs& pairs, double* out, Size stride) {
  constexpr int kColumns = 8;
  Size j = 0;
  for (; j + kColumns <= pairs.cols; j += kColumns) AxialColumns<kColumns>(pairs, j, out, stride);
  for (; j < pairs.cols; ++j) AxialColumns<1>(pairs, j, out, stride);
}

static void AxialSums(const PointPairs& pairs, const double* factors, double* out) {
  constexpr int kChains = 4;
  for (Size j = 0; j < pairs.cols; ++j) {
    const double* column = factors + j * pairs.rows;
    for (Size p = 0; p < pairs.dims; ++p) {
      const double* a = pairs.a + p * pairs.a_stride;
      const double b = pairs.b.data[p * pairs.b.row_stride + j * pairs.b.col_stride];
      const AxialGap gap(pairs.widths[p]);
      const double rise = pairs.widths[p] / 3;
      const auto part = [&](Size i, Size lanes) {
        return LoadFirst(column + i, lanes) * (gap.Raised(LoadFirst(a + i, lanes) - b) - rise);
      };
      Pack sums[kChains] = {};
      Size i = 0;
      for (; i + kChains * kLanes <= pairs.rows; i += kChains * kLanes) {
#pragma GCC unroll 4
        for (int c = 0; c < kChains; ++c) sums[c] += part(i + c * kLanes, kLanes);
      }
      for (; i < pairs.rows; i += kLanes) sums[0] += part(i, Least(kLanes, pairs.rows - i));
      out[j + p * pairs.cols] = Total(sums[0] + sums[1] + sums[2] + sums[3]);
    }
  }
}

}  // namespace lsgdr::kernels
