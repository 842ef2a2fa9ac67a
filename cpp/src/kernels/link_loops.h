// The loops that a fit by likelihood repeats, on tall matrices of few columns.
#pragma once

#include "kernels/elementwise.h"
#include "kernels/product.h"

namespace lsgdr::kernels {

// For positive normal numbers. log(2^n m) = n log(2) + 2 atanh((m - 1) / (m + 1)), and with m
// within a factor of sqrt(2) of 1, ten terms reach double precision.
static inline Pack Log(Pack x) {
  constexpr std::uint64_t kRootHalf = 0x3fe6a09e667f3bcd;
  constexpr std::uint64_t kOne = 0x3ff0000000000000;
  constexpr std::uint64_t kWhole = 0x4330000000000000;  // 2^52, whose low bits count units.
  const Bits biased = (reinterpret_cast<Bits>(x) + (kOne - kRootHalf)) >> 52;
  const Pack n = reinterpret_cast<Pack>(biased | kWhole) - (0x1p52 + 1023);
  const Pack m = reinterpret_cast<Pack>(reinterpret_cast<Bits>(x) - (biased << 52) + kOne);
  const Pack ratio = (m - 1.0) / (m + 1.0);
  const Pack square = ratio * ratio;
  Pack series{};
#pragma GCC unroll 10
  for (int term = 9; term >= 0; --term) series = series * square + 2.0 / (2 * term + 1);
  return n * 0x1.62e42fefa39efp-1 + series * ratio + 0.0 * x;  // The last term keeps a NaN.
}

static void SoftmaxRows(Size rows, Size cols, double* logits) {
  ForEachPack(rows, [=](Size i, Size lanes) __attribute__((always_inline)) {
    double* const end = logits + i + cols * rows;
    Pack largest = LoadFirst(logits + i, lanes);
    for (double* at = logits + i; at != end; at += rows)
      largest = AtLeast(largest, LoadFirst(at, lanes));
    Pack total{};
    for (double* at = logits + i; at != end; at += rows) {
      const Pack odds = Exp(LoadFirst(at, lanes) - largest);
      StoreFirst(at, odds, lanes);
      total += odds;
    }
    const Pack inverse = 1.0 / total;
    for (double* at = logits + i; at != end; at += rows)
      StoreFirst(at, LoadFirst(at, lanes) * inverse, lanes);
  });
}

static void GaussianBumps(const Bumps& arguments) {
  const Bumps bumps = arguments;  // A copy, since the stores could alias the original.
  for (Size l = 0; l < bumps.count; ++l) {
    double* out = bumps.out + l * bumps.out_stride;
    const double scale = -0.5 * bumps.precisions[l];
    ForEachPack(bumps.rows, [&](Size i, Size lanes) __attribute__((always_inline)) {
      Pack square{};
      for (Size a = 0; a < bumps.dims; ++a) {
        const Pack gap = LoadFirst(bumps.points + a * bumps.rows + i, lanes) -
                         bumps.centres[a * bumps.count + l];
        square += gap * gap;
      }
      StoreFirst(out + i, Exp(square * scale), lanes);
    });
  }
}

template <int Count>
static double MixtureOfSize(const MixtureRows& arguments) {
  if constexpr (Count > 1) {
    if (arguments.count < Count) return MixtureOfSize<Count - 1>(arguments);
  }
  const MixtureRows rows = arguments;
  Pack moments[Count][3] = {};
  Pack likelihood{};
  ForEachPack(rows.rows, [&](Size i, Size lanes) __attribute__((always_inline)) {
    const Pack value = LoadFirst(rows.values + i, lanes);
    const Pack variance = LoadFirst(rows.variances + i, lanes);
    const Pack weight = LoadFirst(rows.weights + i, lanes);
    Pack density = LoadFirst(rows.outliers + i, lanes) * rows.outlier_chance + 1e-100;
    Pack parts[Count];
#pragma GCC unroll 6
    for (int c = 0; c < Count; ++c) {
      const Pack gap = value - rows.means[c];
      parts[c] = Exp(rows.log_heights[c] - (gap * gap + variance) * (0.5 * rows.precisions[c]));
      density += parts[c];
    }
    const Pack inverse = 1.0 / density;
    if (rows.moments) {
#pragma GCC unroll 6
      for (int c = 0; c < Count; ++c) {
        const Pack gap = value - rows.means[c];
        const Pack share = parts[c] * (inverse * weight);
        moments[c][0] += share;
        moments[c][1] += share * gap;
        moments[c][2] += share * (gap * gap + variance);
      }
      return;
    }
    likelihood += weight * Log(density);
    Pack location{};
    Pack scale{};
#pragma GCC unroll 6
    for (int c = 0; c < Count; ++c) {
      const Pack pull = (value - rows.means[c]) * rows.precisions[c];
      location += parts[c] * pull;
      scale += parts[c] * (pull * value + variance * rows.precisions[c] - 1.0);
    }
    StoreFirst(rows.location_scores + i, location * inverse, lanes);
    StoreFirst(rows.scale_scores + i, scale * inverse, lanes);
  });
  for (int e = 0; rows.moments && e < 3 * Count; ++e)
    rows.moments[e] = Total(moments[e / 3][e % 3]);
  return Total(likelihood);
}

// A tile of kDotColumns x kDotColumns sums fills the registers.
constexpr int kDotColumns = kTileColumns > 4 ? 4 : 3;
constexpr Size kDotRows = 512;

// Adds the products of some columns of `a` with those of `scaled`, which is padded.
template <int Across, int Down>
static void DotTile(Size across, Size down, const WeightedDots& dots, const double* scaled) {
  if constexpr (Across > 1) {
    if (across < Across) return DotTile<Across - 1, Down>(across, down, dots, scaled);
  }
  if constexpr (Down > 1) {
    if (down < Down) return DotTile<Across, Down - 1>(across, down, dots, scaled);
  }
  Pack sums[Across][Down] = {};
  ForEachPack(dots.rows, [&](Size r, Size lanes) __attribute__((always_inline)) {
    Pack column[Down];
#pragma GCC unroll 4
    for (int i = 0; i < Down; ++i) column[i] = LoadFirst(dots.a + i * dots.a_stride + r, lanes);
#pragma GCC unroll 4
    for (int j = 0; j < Across; ++j) {
      const Pack factor = Load(scaled + j * kDotRows + r);
#pragma GCC unroll 4
      for (int i = 0; i < Down; ++i) sums[j][i] += column[i] * factor;
    }
  });
#pragma GCC unroll 4
  for (int j = 0; j < Across; ++j) {
#pragma GCC unroll 4
    for (int i = 0; i < Down; ++i) dots.c[j * dots.c_stride + i] += Total(sums[j][i]);
  }
}

// The lanes run along the rows, so neither matrix is transposed.
static void AddWeightedDots(const WeightedDots& dots) {
  alignas(64) double scaled[kDotColumns * kDotRows];
  for (Size first = 0; first < dots.rows; first += kDotRows) {
    WeightedDots part = dots;
    part.rows = Least(kDotRows, dots.rows - first);
    const double* weights = dots.weights + first;
    for (Size j = 0; j < dots.n; j += kDotColumns) {
      const Size across = Least(kDotColumns, dots.n - j);
      for (Size c = 0; c < across; ++c) {
        const double* b = dots.b + (j + c) * dots.b_stride + first;
        ForEachPack(part.rows, [&](Size r, Size lanes) __attribute__((always_inline)) {
          Store(scaled + c * kDotRows + r, LoadFirst(b + r, lanes) * LoadFirst(weights + r, lanes));
        });
      }
      for (Size i = dots.lower_only ? j : 0; i < dots.m; i += kDotColumns) {
        part.a = dots.a + i * dots.a_stride + first;
        part.c = dots.c + j * dots.c_stride + i;
        DotTile<kDotColumns, kDotColumns>(across, dots.m - i, part, scaled);
      }
    }
  }
}

static void MultiplyUpper(const Product& product) {
  alignas(64) double strip[kStripRows * kStripDepth];
  for (Size i = 0; i < product.m; i += kStripRows) {
    const Size rows = Least(kStripRows, product.m - i);
    const Size vectors = (rows + kLanes - 1) / kLanes;
    PackStrip(Offset(product.a, i, 0), rows, product.k, strip);
    for (Size j = 0; j < product.n; j += kTileColumns) {
      MultiplyTileOfSize(vectors, product.n - j,
                         {Least(j + kTileColumns, product.k), strip, Offset(product.b, 0, j),
                          product.c + j * product.c_stride + i, product.c_stride,
                          rows - (vectors - 1) * kLanes, product.scale, product.accumulate});
    }
  }
}

// Takes the columns before j, times their entries in row j, from some vectors of column j.
template <int Vectors>
static void Eliminate(Size vectors, double* stack, Size stride, Size row, Size from, Size j) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return Eliminate<Vectors - 1>(vectors, stack, stride, row, from, j);
  }
  Pack sums[Vectors];
#pragma GCC unroll 6
  for (int v = 0; v < Vectors; ++v) sums[v] = Load(stack + j * stride + row + v * kLanes);
  for (Size i = from; i < j; ++i) {
    const double* column = stack + i * stride;
#pragma GCC unroll 6
    for (int v = 0; v < Vectors; ++v) sums[v] -= Load(column + row + v * kLanes) * column[j];
  }
#pragma GCC unroll 6
  for (int v = 0; v < Vectors; ++v) Store(stack + j * stride + row + v * kLanes, sums[v]);
}

// Only rows j to n + j of column j are in play, and the identity's row r starts in column r.
static bool FactorAndInvert(Size n, double* stack, Size stride) {
  constexpr int kVectors = 6;
  for (Size j = 0; j < n; ++j) {
    const Size first = j / kLanes * kLanes;
    for (Size row = first; row <= n + j; row += kVectors * kLanes)
      Eliminate<kVectors>((n + j - row) / kLanes + 1, stack, stride, row, row > n ? row - n : 0, j);
    double* column = stack + j * stride;
    if (!(column[j] > 0 && column[j] < 1e308)) return false;
    const double scale = 1 / __builtin_sqrt(column[j]);
    for (Size row = first; row <= n + j; row += kLanes)
      Store(column + row, Load(column + row) * scale);
  }
  return true;
}

}  // namespace lsgdr::kernels
