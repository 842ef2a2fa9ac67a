// Seeded random numbers that are the same with every standard library.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <unordered_set>
#include <vector>

#include "lsgdr/matrix.h"

namespace lsgdr {

// The SplitMix64 generator.
class Random {
 public:
  // Streams of one seed are unrelated, so each task can have its own.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0)
      : state_(Mix(Mix(seed + kStep) + stream)) {}

  std::uint64_t Next() { return Mix(state_ += kStep); }
  // In (0, 1).
  double Uniform() { return (static_cast<double>(Next() >> 12) + 0.5) * 0x1p-52; }
  // In [0, bound). The bias of the remainder is below bound / 2^64.
  Index Below(Index bound) {
    return static_cast<Index>(Next() % static_cast<std::uint64_t>(bound));
  }

  double Normal() {
    const double radius = std::sqrt(-2 * std::log(Uniform()));
    return radius * std::cos(6.283185307179586 * Uniform());
  }

  std::vector<Index> Permutation(Index count) {
    std::vector<Index> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (Index i = count - 1; i > 0; --i) std::swap(order[i], order[Below(i + 1)]);
    return order;
  }

  // min(count, population) distinct values below `population`, ascending (Floyd's algorithm).
  std::vector<Index> Subset(Index population, Index count) {
    std::unordered_set<Index> chosen;
    for (Index last = std::max<Index>(0, population - count); last < population; ++last) {
      if (!chosen.insert(Below(last + 1)).second) chosen.insert(last);
    }
    std::vector<Index> subset(chosen.begin(), chosen.end());
    std::sort(subset.begin(), subset.end());
    return subset;
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;

  static std::uint64_t Mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t state_;
};

}  // namespace lsgdr
