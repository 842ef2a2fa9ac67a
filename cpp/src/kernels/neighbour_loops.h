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
    for (int i = 0; i < count; ++i) {
      const Pack a = packs[2 * i];
      const Pack b = packs[2 * i + 1];
#if defined(__AVX512F__)
      packs[i] = Pack{a[0], a[2], a[4], a[6], b[0], b[2], b[4], b[6]} +
                 Pack{a[1], a[3], a[5], a[7], b[1], b[3], b[5], b[7]};
#elif defined(__AVX2__)
      packs[i] = Pack{a[0], a[2], b[0], b[2]} + Pack{a[1], a[3], b[1], b[3]};
#else
      packs[i] = Pack{a[0], b[0]} + Pack{a[1], b[1]};
#endif
    }
  }
  return packs[0];
}

static void PartnerDots(const Partners& arguments, const double* vectors, double* out) {
  const Partners all = arguments;  // A copy, since the stores could alias the original.
  for (Size j = 0; j < all.count; ++j) {
    for (Size e = 0; e < all.width; e += kLanes) {
      const Size taken = Least(kLanes, all.width - e);
      const Size* columns = all.columns + j * all.width + e;
      Pack sums[kLanes] = {};
      for (Size a = 0; a < all.dims; a += kLanes) {
        const Size lanes = Least(kLanes, all.dims - a);
        const Pack vector = LoadFirst(vectors + j * all.dims + a, lanes);
#pragma GCC unroll 8
        for (int i = 0; i < kLanes; ++i) {
          if (i < taken)
            sums[i] += vector * LoadFirst(all.points + columns[i] * all.dims + a, lanes);
        }
      }
      StoreFirst(out + j * all.width + e, Totals(sums), taken);
    }
  }
}

static void PartnerSums(const Partners& arguments, const double* scalars, double* out) {
  const Partners all = arguments;
  for (Size j = 0; j < all.count; ++j) {
    const Size* columns = all.columns + j * all.width;
    const double* factors = scalars + j * all.width;
    for (Size a = 0; a < all.dims; a += kLanes) {
      const Size lanes = Least(kLanes, all.dims - a);
      const auto term = [&](Size e) {
        return LoadFirst(all.points + columns[e] * all.dims + a, lanes) * factors[e];
      };
      // Two sums, so that one addition need not wait for the last.
      Pack even{};
      Pack odd{};
      Size e = 0;
      for (; e + 2 <= all.width; e += 2) {
        even += term(e);
        odd += term(e + 1);
      }
      if (e < all.width) even += term(e);
      StoreFirst(out + j * all.dims + a, even + odd, lanes);
    }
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
