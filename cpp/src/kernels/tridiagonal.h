// Householder tridiagonalisation and the implicit QL iteration, for matrices that fit in cache
// and whose largest entry is near 1.
#pragma once

#include "kernels/simd.h"

namespace lsgdr::kernels {

constexpr int kSweepVectors = 4;

// Turns column[first:] into v with |v|^2 = 2, zeroes what is above it, and returns the one entry
// that I - v v' leaves of the column.
static inline double MakeReflector(double* column, Size first, Size stride) {
  const Size start = first / kLanes * kLanes;
  for (Size i = 0; i < first; ++i) column[i] = 0;
  Pack squares{};
  for (Size i = start; i < stride; i += kLanes) squares += Load(column + i) * Load(column + i);
  const double norm = __builtin_sqrt(Total(squares));
  const double head = column[first];
  const bool negligible = norm < 1e-100;
  const double entry = negligible ? 0.0 : -__builtin_copysign(norm, head);
  const double scale = negligible ? 0.0 : 1 / __builtin_sqrt(norm * (norm + __builtin_fabs(head)));
  column[first] = head - entry;
  for (Size i = start; i < stride; i += kLanes) Store(column + i, Load(column + i) * scale);
  return entry;
}

struct RankTwoSweep {
  double* a;
  Size stride, first, n;
  const double* v;
  const double* w;
  const double* next;
  double* product;
};

// a -= v w' + w v' and product = a next, in one pass over some rows of the columns from `first`.
template <int Vectors>
static inline void Sweep(RankTwoSweep s, Size row) {
  Pack v[Vectors], w[Vectors], product[Vectors] = {};
  for (int t = 0; t < Vectors; ++t) {
    v[t] = Load(s.v + row + t * kLanes);
    w[t] = Load(s.w + row + t * kLanes);
  }
  for (Size j = s.first; j < s.n; ++j) {
    const Pack vj = Splat(s.v[j]), wj = Splat(s.w[j]), next = Splat(s.next[j]);
#pragma GCC unroll 4
    for (int t = 0; t < Vectors; ++t) {
      double* at = s.a + j * s.stride + row + t * kLanes;
      const Pack updated = Load(at) - v[t] * wj - w[t] * vj;
      Store(at, updated);
      product[t] += updated * next;
    }
  }
  for (int t = 0; t < Vectors; ++t) Store(s.product + row + t * kLanes, product[t]);
}

static void Tridiagonalise(Size n, double* a, Size stride, double* diagonal, double* off_diagonal,
                           double* work, Pause pause) {
  for (Size i = 0; i < 3 * stride; ++i) work[i] = 0;
  double* w = work + stride;
  double* product = work + 2 * stride;
  // Each step's update of the trailing matrix is put off until the next step reads that matrix.
  const double* v = work;
  for (Size k = 0; k < n; ++k) {
    pause();
    double* column = a + k * stride;
    for (Size i = k / kLanes * kLanes; i < stride; i += kLanes) {
      Store(column + i, Load(column + i) - Load(v + i) * w[k] - Load(w + i) * v[k]);
    }
    diagonal[k] = column[k];
    if (k + 1 == n) break;
    off_diagonal[k] = MakeReflector(column, k + 1, stride);

    const RankTwoSweep sweep{a, stride, k + 1, n, v, w, column, product};
    const Size start = (k + 1) / kLanes * kLanes;
    Size row = start;
    for (; row + kSweepVectors * kLanes <= stride; row += kSweepVectors * kLanes) {
      Sweep<kSweepVectors>(sweep, row);
    }
    for (; row + 2 * kLanes <= stride; row += 2 * kLanes) Sweep<2>(sweep, row);
    if (row < stride) Sweep<1>(sweep, row);

    v = column;
    Pack dot{};
    for (Size i = start; i < stride; i += kLanes) dot += Load(v + i) * Load(product + i);
    const double half = Total(dot) / 2;
    for (Size i = start; i < stride; i += kLanes) {
      Store(w + i, Load(product + i) - Load(v + i) * half);
    }
  }
  off_diagonal[n - 1] = 0;
}

// Applies each reflector to some rows of x while taking their products with the next one.
template <int Vectors>
static inline void ReflectRows(Size n, const double* reflectors, Size stride, bool transposed,
                               double* x, Size x_stride) {
  Pack dots[Vectors] = {};
  Size current = transposed ? n - 2 : 0;
  for (Size step = 0; step < n; ++step) {
    const Size ahead = Least(step, n - 2);
    const Size next = transposed ? n - 2 - ahead : ahead;
    Pack next_dots[Vectors] = {};
    for (Size j = Least(current, next) + 1; j < n; ++j) {
      const Pack v = Splat(reflectors[current * stride + j]);
      const Pack next_v = Splat(reflectors[next * stride + j]);
#pragma GCC unroll 4
      for (int t = 0; t < Vectors; ++t) {
        double* at = x + j * x_stride + t * kLanes;
        const Pack updated = Load(at) - dots[t] * v;
        Store(at, updated);
        next_dots[t] += updated * next_v;
      }
    }
    for (int t = 0; t < Vectors; ++t) dots[t] = next_dots[t];
    current = next;
  }
}

static void ApplyReflectors(Size n, const double* reflectors, Size stride, bool transposed,
                            double* x, Size x_stride, Pause pause) {
  if (n < 2) return;
  Size row = 0;
  for (; row + kSweepVectors * kLanes <= x_stride; row += kSweepVectors * kLanes) {
    pause();
    ReflectRows<kSweepVectors>(n, reflectors, stride, transposed, x + row, x_stride);
  }
  for (; row + 2 * kLanes <= x_stride; row += 2 * kLanes) {
    ReflectRows<2>(n, reflectors, stride, transposed, x + row, x_stride);
  }
  if (row < x_stride) ReflectRows<1>(n, reflectors, stride, transposed, x + row, x_stride);
}

static inline void RotateColumns(double* left, Size stride, double cosine, double sine) {
  double* right = left + stride;
  for (Size i = 0; i < stride; i += kLanes) {
    const Pack a = Load(left + i), b = Load(right + i);
    Store(left + i, a * cosine - b * sine);
    Store(right + i, a * sine + b * cosine);
  }
}

// One QL step with Wilkinson's shift on the block from `top` to `bottom`, chasing the bulge up.
static inline void ChaseBulge(Size top, Size bottom, double* d, double* e, double* x, Size stride) {
  const double gap = (d[top + 1] - d[top]) / 2;
  const double root = __builtin_copysign(__builtin_sqrt(gap * gap + e[top] * e[top]), gap);
  double pivot = d[bottom] - (d[top] - e[top] * e[top] / (gap + root));
  double bulge = e[bottom - 1];
  for (Size i = bottom - 1; i >= top; --i) {
    const double length = __builtin_sqrt(pivot * pivot + bulge * bulge);
    const bool vanished = length < 1e-140;
    const double inverse = vanished ? 0.0 : 1 / length;
    const double cosine = vanished ? 1.0 : pivot * inverse;
    const double sine = bulge * inverse;
    if (i + 1 < bottom) e[i + 1] = length;
    const double mixed = (d[i] - d[i + 1]) * sine + 2 * cosine * e[i];
    d[i + 1] += sine * mixed;
    d[i] -= sine * mixed;
    e[i] = pivot = cosine * mixed - e[i];
    if (i > top) {
      bulge = sine * e[i - 1];
      e[i - 1] *= cosine;
    }
    RotateColumns(x + i * stride, stride, cosine, sine);
  }
}

static bool Diagonalise(Size n, double* diagonal, double* off_diagonal, double* x, Size x_stride,
                        Pause pause) {
  constexpr double kNegligible = 0x1p-53;
  double norm = 0;
  for (Size i = 0; i < n; ++i) {
    const double size = __builtin_fabs(diagonal[i]) + __builtin_fabs(off_diagonal[i]);
    if (size > norm) norm = size;
  }
  Size steps_left = 60 * n;
  for (Size top = 0; top + 1 < n;) {
    Size bottom = top;
    while (bottom + 1 < n && __builtin_fabs(off_diagonal[bottom]) > kNegligible * norm) ++bottom;
    off_diagonal[bottom] = 0;
    if (bottom == top) {
      ++top;
    } else if (steps_left-- == 0) {
      return false;
    } else {
      pause();
      ChaseBulge(top, bottom, diagonal, off_diagonal, x, x_stride);
    }
  }
  return true;
}

}  // namespace lsgdr::kernels
