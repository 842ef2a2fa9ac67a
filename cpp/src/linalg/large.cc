#include "linalg/large.h"

#include <sys/mman.h>

#include <memory>

namespace lsgdr {

Matrix LargeMatrix(Index rows, Index cols) {
  Matrix matrix(rows, cols);
#ifdef MADV_HUGEPAGE
  constexpr std::size_t kHugePage = std::size_t{1} << 21;
  void* start = matrix.data();
  std::size_t bytes = matrix.size() * sizeof(double);
  // It is only advice, so a refusal does not matter.
  if (std::align(kHugePage, kHugePage, start, bytes)) {
    madvise(start, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  }
#endif
  return matrix;
}

}  // namespace lsgdr
