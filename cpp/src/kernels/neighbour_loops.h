// Loops over the pairs that rows form with their neighbours.
#pragma once

#include "kernels/elementwise.h"
#include "kernels/simd.h"

namespace lsgdr::kernels {

static std::uint64_t LeafDistances(Size dims, const double* leaf, const double* query, double bound,
                                   double* out) {
  constexpr int kPacks = 8;
  Bits lane_bits{};
  for (int lane = 0; lane < kLanes; ++lane) lane_bits[lane] = std::uint64_t{1} << lane;
  Bits within{};
  for (Size first = 0; first < kLeafPoints; first += kPacks * kLanes) {
    Pack sums[kPacks] = {};
    for (Size a = 0; a < dims; ++a) {
#pragma GCC unroll 8
      for (int v = 0; v < kPacks; ++v) {
        const Pack gap = Load(leaf + a * kLeafPoints + first + v * kLanes) - query[a];
        sums[v] += gap * gap;
      }
    }
#pragma GCC unroll 8
    for (int v = 0; v < kPacks; ++v) {
      Store(out + first + v * kLanes, sums[v]);
      within |= sums[v] <= Splat(bound) ? lane_bits << (first + v * kLanes) : Bits{};
    }
  }
  std::uint64_t mask = 0;
  for (int lane = 0; lane < kLanes; ++lane) mask |= within[lane];
  return mask;
}

// Lane i of the result is the total of packs[i]. This takes far fewer steps than kLanes totals.
static inline Pack Totals(Pack (&packs)[kLanes]) {
#pragma GCC unroll 4
  for (int count = kLanes / 2; count > 0; count /= 2) {
#pragma GCC unroll 4
    for (Size i = 0; i < count; ++i) {
      const Pack a = packs[2 * i];
      const Pack b = packs[2 * i + 1];
#if defined(__AVX512F__)
      packs[i] = Pack{a[0], a[2], a[4], a[6], b[0], b[2], b[4], b[6]} +
                 Pack{a[1], a[3], a[5], a[7], b[1], b[3], b[5], b[7]};
#elif defined(__AVX2__)
      packs[i] = Pack{a[0], a[2], b[0], b[2]} + Pack{a[1], a[3], b[1], b[3]};
#elif defined(__aarch64__)
      packs[i] = vpaddq_f64(a, b);
#else
      packs[i] = Pack{a[0], b[0]} + Pack{a[1], b[1]};
#endif
    }
  }
  return packs[0];
}

// Calls visit(first, lanes) for each pack of `count` values, so that whole packs need no mask.
template <typename Visit>
static inline void ForPacks(Size count, const Visit& visit) {
  Size first = 0;
  for (; first + kLanes <= count; first += kLanes) visit(first, kLanes);
  if (first < count) visit(first, count - first);
}

static void PartnerDots(const Partners& arguments, const double* vectors, double* out) {
  const Partners all = arguments;  // A copy, since the stores could alias the original.
  for (Size j = 0; j < all.count; ++j) {
    for (Size e = 0; e < all.width; e += kLanes) {
      // Lanes past the last partner repeat it, and their sums are never stored.
      const double* points[kLanes];
#pragma GCC unroll 8
      for (int i = 0; i < kLanes; ++i) {
        points[i] =
            all.points + all.columns[j * all.width + Least(e + i, all.width - 1)] * all.dims;
      }
      Pack sums[kLanes] = {};
      ForPacks(all.dims, [&](Size a, Size lanes) {
        const Pack vector = LoadFirst(vectors + j * all.dims + a, lanes);
#pragma GCC unroll 8
        for (int i = 0; i < kLanes; ++i) sums[i] += vector * LoadFirst(points[i] + a, lanes);
      });
      StoreFirst(out + j * all.width + e, Totals(sums), Least(kLanes, all.width - e));
    }
  }
}

// One row's sums over Packs packs of dimensions from `first` on, the last of `last_lanes` lanes.
template <int Packs>
static inline void SumPacks(const Partners& row, const double* scalars, Size first, Size last_lanes,
                            double* out) {
  Pack sums[Packs] = {};
  for (Size e = 0; e < row.width; ++e) {
    const double* point = row.points + row.columns[e] * row.dims + first;
#pragma GCC unroll 4
    for (int v = 0; v < Packs; ++v) {
      sums[v] += LoadFirst(point + v * kLanes, v + 1 < Packs ? kLanes : last_lanes) * scalars[e];
    }
  }
#pragma GCC unroll 4
  for (int v = 0; v < Packs; ++v) {
    StoreFirst(out + first + v * kLanes, sums[v], v + 1 < Packs ? kLanes : last_lanes);
  }
}

static void PartnerSums(const Partners& arguments, const double* scalars, double* out) {
  constexpr Size kStep = 3 * kLanes;
  Partners row = arguments;
  for (Size j = 0; j < row.count; ++j) {
    for (Size first = 0; first < row.dims; first += kStep) {
      const Size left = Least(kStep, row.dims - first);
      if (left > 2 * kLanes) {
        SumPacks<3>(row, scalars, first, left - 2 * kLanes, out);
      } else if (left > kLanes) {
        SumPacks<2>(row, scalars, first, left - kLanes, out);
      } else {
        SumPacks<1>(row, scalars, first, left, out);
      }
    }
    row.columns += row.width;
    scalars += row.width;
    out += row.dims;
  }
}

// log(1 + x) = 2 atanh(x / (2 + x)), whose series reaches double precision in 16 terms for x <= 1.
static inline Pack LogOfOnePlus(Pack x) {
  const Pack ratio = x / (2.0 + x);
  const Pack square = AtLeast(ratio * ratio, Splat(1e-30));
  Pack series{};
#pragma GCC unroll 16
  for (int term = 15; term >= 0; --term) series = series * square + 2.0 / (2 * term + 1);
  return series * ratio;
}

static double LogisticLoss(Size count, const double* y, const double* w, double* t,
                           double* curvature) {
  Pack loss{};
  for (Size i = 0; i < count; i += kLanes) {
    const Size lanes = Least(kLanes, count - i);
    const Pack sign = LoadFirst(y + i, lanes);
    const Pack weight = LoadFirst(w + i, lanes);
    const Pack margin = sign * LoadFirst(t + i, lanes);
    const Pack odds = Exp(AtMost(margin, -margin));
    const Pack larger = 1.0 / (1.0 + odds);
    const Pack smaller = odds * larger;
    loss += weight * (PositivePart(-margin) + LogOfOnePlus(odds));
    StoreFirst(t + i, -0.5 * weight * sign * (margin > Pack{} ? smaller : larger), lanes);
    StoreFirst(curvature + i, 0.5 * weight * smaller * larger, lanes);
  }
  return Total(loss);
}

}  // namespace lsgdr::kernels
