// How a fit runs. Nothing here changes its result.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>

#include "lsgdr/export.h"

namespace lsgdr {

struct Execution {
  // 0 takes OpenMP's current limit, within the CPU quota. Never more than the CPU affinity allows.
  int threads = 0;
  // The fit throws Cancelled soon after any thread sets this flag.
  const std::atomic<bool>* cancel = nullptr;
  // The fit throws Cancelled soon after this time.
  std::optional<std::chrono::steady_clock::time_point> deadline;
  // Called on the thread that called Fit, about every 50 ms, with the share of the work that is
  // done. An exception from it stops the fit and reaches the caller.
  std::function<void(double)> progress;
};

// The number of threads that `threads = 0` gives on the calling thread.
LSGDR_EXPORT int MostThreads();

// The kernels in use: "avx512", "avx2" or "baseline". The environment variable LSGDR_ISA can
// lower the choice.
LSGDR_EXPORT const char* InstructionSet();

}  // namespace lsgdr
