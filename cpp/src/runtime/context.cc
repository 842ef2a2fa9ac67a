// The only file that uses OpenMP.
#include "runtime/context.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include "runtime/require.h"

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

namespace lsgdr {
namespace {

constexpr std::chrono::milliseconds kReportInterval(50);

thread_local bool inside_loop = false;

// Tasks that threads take in order. The atomics repeat the ordering that OpenMP gives at the
// start and end of a region, because ThreadSanitizer cannot see into libgomp.
class SharedLoop {
 public:
  SharedLoop(Context& context, Index count, const std::function<void(Index)>& task)
      : context_(context), task_(task), count_(count), failed_task_(count) {
    next_.store(0, std::memory_order_release);
  }

  __attribute__((noinline)) void Work() noexcept {
    inside_loop = true;
    next_.load();  // ThreadSanitizer checks an increment before it acquires, but a load after.
    for (Index index = next_++; index < count_; index = next_++) {
      try {
        context_.Check();
        task_(index);
      } catch (...) {
        const std::scoped_lock lock(mutex_);
        next_ = count_;
        if (index < failed_task_) {
          failed_task_ = index;
          failure_ = std::current_exception();
        }
      }
    }
    inside_loop = false;
    next_++;
  }

  void Finish() {
    next_++;
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  std::atomic<Index> next_;
  Context& context_;
  const std::function<void(Index)>& task_;
  Index count_;
  std::mutex mutex_;
  Index failed_task_;
  std::exception_ptr failure_;
};

#ifdef _OPENMP
int UsableThreads(int wanted) {
  return wanted == 1 ? 1
                     : std::min(wanted > 0 ? wanted : omp_get_max_threads(), omp_get_num_procs());
}

// libgomp would wait for ever in a forked child for threads that were not copied.
[[maybe_unused]] const int kForkHandler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

__attribute__((no_sanitize("thread"), noinline)) void RunTeam(SharedLoop* loop, int threads) {
#pragma omp parallel num_threads(threads) firstprivate(loop)
  loop->Work();
}
#else
int UsableThreads(int /*wanted*/) { return 1; }
void RunTeam(SharedLoop* loop, int /*threads*/) { loop->Work(); }
#endif

}  // namespace

int MostThreads() { return UsableThreads(0); }

Context::Context(Execution execution)
    : execution_(std::move(execution)), threads_(UsableThreads(execution_.threads)) {
  Require(execution_.threads >= 0, "threads is ", execution_.threads, ", but must be at least 0.");
  Check();
}

Execution Context::Nested() {
  Execution nested = execution_;
  nested.threads = threads_;
  nested.progress = [this](double share) { Progress(share); };
  return nested;
}

void Context::Check() {
  Require<Cancelled>(!execution_.cancel || !*execution_.cancel, "The fit was cancelled.");
  if (!execution_.deadline && !execution_.progress) return;
  const Clock::time_point now = Clock::now();
  Require<Cancelled>(!execution_.deadline || now < *execution_.deadline,
                     "The fit passed its deadline.");
  if (execution_.progress && std::this_thread::get_id() == caller_ &&
      now - last_report_ >= kReportInterval) {
    last_report_ = now;
    execution_.progress(done_);
  }
}

void Context::Stage(double share) {
  if (std::this_thread::get_id() == caller_) {
    stage_start_ = stage_end_;
    stage_end_ = std::max(share, stage_end_);
  }
  Progress(0);
}

void Context::Progress(double share) {
  if (std::this_thread::get_id() == caller_) {
    done_ = std::max(done_, stage_start_ + std::min(share, 1.0) * (stage_end_ - stage_start_));
  }
  Check();
}

void Context::ParallelFor(Index count, const std::function<void(Index)>& task) {
  if (threads_ == 1 || count <= 1 || inside_loop) {
    for (Index index = 0; index < count; ++index) {
      Check();
      task(index);
    }
    return;
  }
  SharedLoop loop(*this, count, task);
  RunTeam(&loop, static_cast<int>(std::min<Index>(threads_, count)));
  loop.Finish();
}

}  // namespace lsgdr
