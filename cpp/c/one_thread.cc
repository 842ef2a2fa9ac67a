// Linear algebra asks a fit's context for its threads. The C library has no fit and no pool, so it
// is linked with these in place of runtime/context.cc. Any other use of a context fails to link.
#include "runtime/context.h"

namespace lsgdr {

void Context::Check() {}

int Context::free_threads() const { return 1; }

void Context::ParallelFor(Index count, const std::function<void(Index)>& task) {
  for (Index index = 0; index < count; ++index) task(index);
}

}  // namespace lsgdr
