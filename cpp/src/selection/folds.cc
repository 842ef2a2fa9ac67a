#include "selection/folds.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lsgdr {

std::vector<Indices> MakeFolds(Index rows, Index folds, Random& random) {
  std::vector<Indices> held_out(folds);
  for (Index first = 0; first < rows; first += folds) {
    const Indices deal = random.Permutation(folds);
    for (Index i = first; i < std::min(first + folds, rows); ++i) {
      held_out[deal[i - first]].push_back(i);
    }
  }
  return held_out;
}

Indices OtherRows(Index rows, const Indices& held_out) {
  Indices others;
  for (Index i = 0; i < rows; ++i) {
    if (!std::binary_search(held_out.begin(), held_out.end(), i)) others.push_back(i);
  }
  return others;
}

Indices PickCentres(const Vector& weights, Index count, Random& random) {
  // The earliest of exponential clocks that run at the rates `weights`.
  std::vector<std::pair<double, Index>> clocks(weights.size());
  for (Index i = 0; i < weights.size(); ++i) {
    clocks[i] = {-std::log(random.Uniform()) / weights(i), i};
  }
  Indices centres(std::min(count, weights.size()));
  const auto last = clocks.begin() + static_cast<Index>(centres.size());
  std::nth_element(clocks.begin(), last, clocks.end());
  std::transform(clocks.begin(), last, centres.begin(), [](auto clock) { return clock.second; });
  std::sort(centres.begin(), centres.end());
  return centres;
}

Vector LogGrid(double first, double last, Index count) {
  Vector grid = Vector::Constant(count, first);
  for (Index i = 1; i < count; ++i) {
    grid(i) *= std::pow(last / first, static_cast<double>(i) / static_cast<double>(count - 1));
  }
  return grid;
}

}  // namespace lsgdr
