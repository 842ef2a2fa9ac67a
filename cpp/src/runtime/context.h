// Threads, cancellation and progress for one fit.
#pragma once

#include <chrono>
#include <functional>
#include <thread>

#include "lsgdr/execution.h"
#include "lsgdr/matrix.h"

namespace lsgdr {

class Context {
 public:
  explicit Context(Execution execution);

  int threads() const { return threads_; }
  // Those that a loop would get if this thread started it now.
  int free_threads() const;
  // For calls to another method's Fit: this context's limits, with progress inside the stage.
  Execution Nested();

  // Throws if the fit must stop. Cheap, and callable from any thread.
  void Check();
  // Starts a stage that ends when `share` of the whole fit is done.
  void Stage(double share);
  // Reports the share of the current stage that is done, and checks.
  void Progress(double share);

  // Runs task(0) to task(count - 1), checking between them, and rethrows the exception of the
  // first task that failed. Nested loops run on their caller's thread. Results do not depend on
  // the number of threads as long as `count` does not and each task writes its own output.
  void ParallelFor(Index count, const std::function<void(Index)>& task);

 private:
  using Clock = std::chrono::steady_clock;

  Execution execution_;
  int threads_;
  std::thread::id caller_ = std::this_thread::get_id();
  // Only the calling thread touches these.
  Clock::time_point last_report_ = Clock::now();
  double stage_start_ = 0;
  double stage_end_ = 0;
  double done_ = 0;
};

}  // namespace lsgdr
