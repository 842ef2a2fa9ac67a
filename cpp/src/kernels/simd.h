// The widest vector of the instruction set being compiled.
//
// The kernels have internal linkage and use neither Eigen nor the standard library's templates.
// The linker would merge such inline functions across instruction sets, and the program would
// die on older processors.
#pragma once

#include <cstdint>

#include "kernels/kernels.h"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace lsgdr::kernels {

// A tile of kTileVectors x kTileColumns sums fills the registers.
#if defined(__AVX512F__)
constexpr Size kLanes = 8;
constexpr int kTileColumns = 8;
#elif defined(__AVX2__)
constexpr Size kLanes = 4;
constexpr int kTileColumns = 4;
#elif defined(__aarch64__)
// Every such processor has NEON, with fused multiply-adds and 32 registers, so it is the baseline.
constexpr Size kLanes = 2;
constexpr int kTileColumns = 8;
#else
constexpr Size kLanes = 2;
constexpr int kTileColumns = 3;
#endif
constexpr int kTileVectors = 3;

using Pack = double __attribute__((vector_size(kLanes * sizeof(double))));
using Bits = std::uint64_t __attribute__((vector_size(kLanes * sizeof(double))));

static inline Size Least(Size a, Size b) { return a < b ? a : b; }

// AtLeast and AtMost keep a NaN in `a`.
#if defined(__aarch64__)
static inline Pack Splat(double value) { return vdupq_n_f64(value); }
static inline Pack AtLeast(Pack a, Pack floor) { return vmaxq_f64(a, floor); }
static inline Pack AtMost(Pack a, Pack ceiling) { return vminq_f64(a, ceiling); }
#else
static inline Pack Splat(double value) { return value - Pack{}; }
static inline Pack AtLeast(Pack a, Pack floor) { return floor > a ? floor : a; }
static inline Pack AtMost(Pack a, Pack ceiling) { return ceiling < a ? ceiling : a; }
#endif

// a * b + c. Left to itself, a compiler may fuse one copy of a loop and not another.
static inline Pack MultiplyAdd(Pack a, Pack b, Pack c) {
#if defined(__AVX512F__)
  return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__) && defined(__FMA__)
  return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f64(c, a, b);
#else
  return a * b + c;
#endif
}

static inline Pack Load(const double* from) {
  Pack pack;
  __builtin_memcpy(&pack, from, sizeof pack);
  return pack;
}

static inline void Store(double* to, Pack pack) { __builtin_memcpy(to, &pack, sizeof pack); }

static inline double Total(Pack pack) {
  double total = 0;
  for (int lane = 0; lane < kLanes; ++lane) total += pack[lane];
  return total;
}

// LoadFirst and StoreFirst touch only the first `count` values, 1 to kLanes of them.
#if defined(__AVX512F__)
static inline __mmask8 FirstLanes(Size count) { return static_cast<__mmask8>((1U << count) - 1); }
static inline Pack LoadFirst(const double* from, Size count) {
  return _mm512_maskz_loadu_pd(FirstLanes(count), from);
}
static inline void StoreFirst(double* to, Pack pack, Size count) {
  _mm512_mask_storeu_pd(to, FirstLanes(count), pack);
}
#elif defined(__AVX2__)
static inline __m256i FirstLanes(Size count) {
  return _mm256_cmpgt_epi64(_mm256_set1_epi64x(count), _mm256_set_epi64x(3, 2, 1, 0));
}
static inline Pack LoadFirst(const double* from, Size count) {
  return count == kLanes ? Load(from) : _mm256_maskload_pd(from, FirstLanes(count));
}
static inline void StoreFirst(double* to, Pack pack, Size count) {
  if (count == kLanes) {
    Store(to, pack);
  } else {
    _mm256_maskstore_pd(to, FirstLanes(count), pack);
  }
}
#else
static inline Pack LoadFirst(const double* from, Size count) {
  return count == kLanes ? Load(from) : Pack{from[0], 0.0};
}
static inline void StoreFirst(double* to, Pack pack, Size count) {
  to[0] = pack[0];
  if (count == kLanes) to[1] = pack[1];
}
#endif

// Calls visit(first, lanes) for each vector of `count` values.
template <typename Visit>
static inline void ForEachPack(Size count, const Visit& visit) {
  Size i = 0;
  for (; i + kLanes <= count; i += kLanes) visit(i, kLanes);
  if (i < count) visit(i, count - i);
}

}  // namespace lsgdr::kernels
