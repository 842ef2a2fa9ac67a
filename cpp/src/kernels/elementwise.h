// Functions of each entry of a matrix.
#pragma once

#include "kernels/simd.h"

namespace lsgdr::kernels {

// exp(x) = 2^n exp(r) with |r| <= ln(2) / 2, where 13 Taylor terms reach double precision.
static inline Pack Exp(Pack x) {
  constexpr double kRounder = 0x1.8p52;  // Adding it leaves the nearest integer in the low bits.
  constexpr double kLn2High = 0x1.62e42feep-1;
  constexpr double kLn2Low = 0x1.a39ef35793c76p-33;
  x = AtMost(AtLeast(x, Splat(kLeastExponent)), Splat(700.0));
  const Pack rounded = x * 0x1.71547652b82fep0 + kRounder;
  const Pack n = rounded - kRounder;
  const Pack r = (x - n * kLn2High) - n * kLn2Low;
  const Pack r2 = r * r;
  Pack even = r2 * (1.0 / 479001600) + 1.0 / 3628800;
  Pack odd = r2 * (1.0 / 39916800) + 1.0 / 362880;
  even = ((even * r2 + 1.0 / 40320) * r2 + 1.0 / 720) * r2 + 1.0 / 24;
  odd = ((odd * r2 + 1.0 / 5040) * r2 + 1.0 / 120) * r2 + 1.0 / 6;
  const Pack series = ((even * r2 + 0.5) + odd * r) * r2 + r + 1.0;
  return series * reinterpret_cast<Pack>((reinterpret_cast<Bits>(rounded) + 1023) << 52);
}

static inline Pack PositivePart(Pack x) { return AtLeast(x, Pack{}); }

template <Pack (*Function)(Pack)>
static void MapOuterSum(const OuterSum& arguments) {
  const OuterSum sum = arguments;  // A copy, since the stores could alias the original.
  for (Size j = 0; j < sum.cols; ++j) {
    const double* in = sum.in + j * sum.in_stride;
    double* out = sum.out + j * sum.out_stride;
    const Pack shift = Splat(sum.col_term ? sum.col_term[j] : 0.0);
    const auto map = [&](Size i, Size lanes) {
      const Pack terms = sum.row_term ? shift + LoadFirst(sum.row_term + i, lanes) : shift;
      StoreFirst(out + i, Function(LoadFirst(in + i, lanes) * sum.scale + terms), lanes);
    };
    Size i = 0;
    for (; i + kLanes <= sum.rows; i += kLanes) map(i, kLanes);
    if (i < sum.rows) map(i, sum.rows - i);
  }
}

static void FlooredProduct(Size count, const double* a, const double* b, double* out) {
  const Pack floor = Exp(Splat(kLeastExponent));
  const auto multiply = [&](Size i, Size lanes) {
    StoreFirst(out + i, AtLeast(LoadFirst(a + i, lanes) * LoadFirst(b + i, lanes), floor), lanes);
  };
  Size i = 0;
  for (; i + kLanes <= count; i += kLanes) multiply(i, kLanes);
  if (i < count) multiply(i, count - i);
}

}  // namespace lsgdr::kernels
