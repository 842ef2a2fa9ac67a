#pragma once

#include "runtime/context.h"

namespace lsgdr {

// The context that this thread's large operations check as they go, if any. The threads of a
// parallel loop take their caller's.
inline thread_local Context* watched_context = nullptr;

}  // namespace lsgdr
