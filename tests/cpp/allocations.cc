// The linker's --wrap sends calls of malloc, calloc and operator new through here.
#include "allocations.h"

namespace {
thread_local lsgdr::Index count = 0;
}  // namespace

lsgdr::Index lsgdr::test::Allocations() { return count; }

// NOLINTBEGIN(bugprone-reserved-identifier): the linker dictates these names.
extern "C" {
void* __real_malloc(std::size_t size);
void* __real_calloc(std::size_t items, std::size_t size);
void* __real__Znwm(std::size_t size);

void* __wrap_malloc(std::size_t size) {
  ++count;
  return __real_malloc(size);
}

void* __wrap_calloc(std::size_t items, std::size_t size) {
  ++count;
  return __real_calloc(items, size);
}

void* __wrap__Znwm(std::size_t size) {
  ++count;
  return __real__Znwm(size);
}
}
// NOLINTEND(bugprone-reserved-identifier)
