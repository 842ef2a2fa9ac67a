// Lets one large operation use the threads of the fit that it belongs to.
#pragma once

#include <algorithm>

#include "runtime/watched.h"

namespace lsgdr {

// Rough costs of one value, in multiplications of a product: to copy it or do a little arithmetic,
// and to sort it or take a function such as a cosine.
inline constexpr Index kLightEffort = 16;
inline constexpr Index kHeavyEffort = 256;

// Calls work(first, count) on ranges that cover `total` and start at multiples of `step`. They
// depend on the threads at hand, so no bit of the result may depend on them. `cost` is that of the
// whole, in multiplications. Ranges of unequal cost need several for each thread. Outside a fit
// there is one range, and nothing is allocated.
template <typename Work>
void ShareRanges(Index total, Index step, Index cost, const Work& work, Index for_each_thread = 1) {
  constexpr Index kLeastCost = Index{1} << 19;
  const Index threads = watched_context ? watched_context->free_threads() : 1;
  const Index steps = (total + step - 1) / step;
  const Index parts = std::min({threads * for_each_thread, steps, cost / kLeastCost});
  if (threads == 1 || parts <= 1) return work(0, total);
  watched_context->ParallelFor(parts, [&](Index part) {
    const Index first = part * steps / parts * step;
    work(first, std::min((part + 1) * steps / parts * step, total) - first);
  });
}

// Calls work(column) for each, where one value costs `effort`.
template <typename Work>
void ShareColumns(Index rows, Index columns, Index effort, const Work& work) {
  ShareRanges(columns, 1, rows * columns * effort, [&](Index first, Index count) {
    for (Index column = first; column < first + count; ++column) work(column);
  });
}

}  // namespace lsgdr
