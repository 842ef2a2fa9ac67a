#pragma once

#include "runtime/context.h"

namespace lsgdr {

// The context, if any, that this thread's large operations check as they go, and whose threads they
// share. The threads of a parallel loop take their caller's.
inline thread_local Context* watched_context = nullptr;

}  // namespace lsgdr
