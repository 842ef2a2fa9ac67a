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

std::vector<Indices> MakeFolds(const Indices& groups, Index rows, Index folds, Random& random) {
  if (groups.empty()) return MakeFolds(rows, folds, random);
  std::vector<Indices> members(*std::max_element(groups.begin(), groups.end()) + 1);
  for (Index i = 0; i < rows; ++i) members[groups[i]].push_back(i);
  // By their middle rows, which stratifies them.
  std::sort(members.begin(), members.end(),
            [](const Indices& a, const Indices& b) { return a[a.size() / 2] < b[b.size() / 2]; });
  const auto count = static_cast<Index>(members.size());
  folds = std::min(folds, count);
  std::vector<Indices> held_out(folds);
  for (Index first = 0; first < count; first += folds) {
    // The largest group of a run goes to the smallest fold.
    const Index end = std::min(first + folds, count);
    std::stable_sort(members.begin() + first, members.begin() + end,
                     [](const Indices& a, const Indices& b) { return a.size() > b.size(); });
    Indices deal = random.Permutation(folds);
    std::stable_sort(deal.begin(), deal.end(),
                     [&](Index a, Index b) { return held_out[a].size() < held_out[b].size(); });
    for (Index g = first; g < end; ++g) {
      Indices& fold = held_out[deal[g - first]];
      fold.insert(fold.end(), members[g].begin(), members[g].end());
    }
  }
  for (Indices& fold : held_out) std::sort(fold.begin(), fold.end());
  return held_out;
}

Indices OtherRows(Index rows, const Indices& held_out) {
  Indices others;
  for (Index i = 0; i < rows; ++i) {
    if (!std::binary_search(held_out.begin(), held_out.end(), i)) others.push_back(i);
  }
  return others;
}

Indices Among(const Indices& rows, Indices positions) {
  for (Index& position : positions) position = rows[position];
  return positions;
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
