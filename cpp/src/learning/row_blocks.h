// Work on rows in blocks that stay in cache and, within a fit, go to its threads. The blocks depend
// on the number of rows alone, so the results do not depend on the threads.
#pragma once

#include <algorithm>
#include <vector>

#include "linalg/dense.h"
#include "runtime/watched.h"

namespace lsgdr {

class RowBlocks {
 public:
  explicit RowBlocks(Index rows)
      : rows_(rows), count_(rows <= kMostRows ? 1 : 2 * ((rows - 1) / (2 * kMostRows) + 1)) {}

  // Calls visit(first row, number of rows).
  template <typename Visit>
  void ForEach(const Visit& visit) const {
    Run([&](Index block) { visit(First(block), First(block + 1) - First(block)); }, count_);
  }

  // The sum of the matrices that it returns.
  template <typename Visit>
  Matrix Sum(const Visit& visit) const {
    std::vector<Matrix> parts(std::min(count_, kMostParts));
    const auto size = static_cast<Index>(parts.size());
    const auto sum = [&](Index part) {
      const Index first = First(part * count_ / size);
      parts[part] = visit(first, First((part + 1) * count_ / size) - first);
    };
    Run(sum, size);
    for (Index part = 1; part < size; ++part) parts[0] += parts[part];
    return std::move(parts[0]);
  }

 private:
  static constexpr Index kMostRows = 512;
  static constexpr Index kMostParts = 8;

  Index First(Index block) const {
    return block == count_ ? rows_ : block * rows_ / count_ / 8 * 8;
  }

  static void Run(const std::function<void(Index)>& task, Index tasks) {
    if (watched_context) return watched_context->ParallelFor(tasks, task);
    for (Index index = 0; index < tasks; ++index) task(index);
  }

  Index rows_;
  Index count_;
};

}  // namespace lsgdr
