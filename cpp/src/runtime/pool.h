// The threads that help with parallel loops. Unlike OpenMP's, they sleep when they are idle
// whatever the environment says, and a loop does not wait for one that has not come.
#pragma once

#include <functional>

namespace lsgdr {

// Calls `work` on this thread and on up to `helpers` others, and returns when all calls have. A
// helper that is not there by the time this thread's call ends is not used. `waiting` is called now
// and then during a long wait for the helpers. Neither function may throw.
void RunWithHelpers(int helpers, const std::function<void()>& work,
                    const std::function<void()>& waiting);

}  // namespace lsgdr
