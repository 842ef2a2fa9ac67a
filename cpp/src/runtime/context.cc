// The only file that uses OpenMP.
#include "runtime/context.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <utility>

#include "runtime/require.h"
#include "runtime/watched.h"

#ifdef _OPENMP
#include <omp.h>
#include <pthread.h>
#endif

namespace lsgdr {
namespace {

constexpr std::chrono::milliseconds kReportInterval(50);
// A wait for other threads spins for this long, and then sleeps for a tenth of it at a time.
constexpr std::chrono::microseconds kSpinTime(2000);

class SharedLoop;
thread_local SharedLoop* current_loop = nullptr;
// Counts the ends of the loops that this thread called. It repeats the ordering on a word that
// outlives them: on the stack's alone, GCC 12's ThreadSanitizer reports a rare false race.
thread_local std::atomic<Index> loop_ends = 0;

// Tasks that threads take in order. The atomics repeat the ordering that OpenMP gives at the
// start and end of a region, because ThreadSanitizer cannot see into libgomp.
class SharedLoop {
 public:
  // With `reports`, the calling thread goes on checking while it waits for the others' last tasks,
  // since it alone can hear of Ctrl-C.
  SharedLoop(Context& context, Index count, const std::function<void(Index)>& task, bool reports)
      : context_(context), task_(task), count_(count), reports_(reports), failed_task_(count) {
    next_.store(0, std::memory_order_release);
  }

  __attribute__((noinline)) void Work() noexcept {
    next_.load();  // ThreadSanitizer checks an increment before it acquires, but a load after.
    current_loop = this;
    Context* const watched_before = std::exchange(watched_context, watched_);
    ++working_;
    for (Index index = next_++; index < count_; index = next_++) {
      try {
        context_.Check();
        task_(index);
      } catch (...) {
        Fail(index);
      }
    }
    --working_;
    if (reports_ && std::this_thread::get_id() == caller_) AwaitOthers();
    watched_context = watched_before;
    current_loop = nullptr;
    std::atomic<Index>& ends = callers_ends_;
    next_++;
    ends++;
  }

  // Ends every task at its next check. The loop then throws the exception being handled.
  void Interrupt() {
    Fail(-1);
    interrupted_ = true;
  }
  bool interrupted() const { return interrupted_; }

  void Finish() {
    callers_ends_++;
    next_++;
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void Fail(Index index) {
    const std::scoped_lock lock(mutex_);
    next_ = count_;
    if (index < failed_task_) {
      failed_task_ = index;
      failure_ = std::current_exception();
    }
  }

  void AwaitOthers() {
    const auto spin_end = std::chrono::steady_clock::now() + kSpinTime;
    try {
      while (working_ > 0) {
        if (std::chrono::steady_clock::now() < spin_end) {
          std::this_thread::yield();
        } else {
          std::this_thread::sleep_for(kSpinTime / 10);
          context_.Check();
        }
      }
    } catch (...) {
      Interrupt();
    }
  }

  std::atomic<Index> next_;
  std::atomic<int> working_ = 0;
  std::atomic<bool> interrupted_ = false;
  std::atomic<Index>& callers_ends_ = loop_ends;
  Context& context_;
  Context* watched_ = watched_context;
  std::thread::id caller_ = std::this_thread::get_id();
  const std::function<void(Index)>& task_;
  Index count_;
  bool reports_;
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

int Context::free_threads() const { return current_loop ? 1 : threads_; }

Execution Context::Nested() {
  Execution nested = execution_;
  nested.threads = threads_;
  nested.progress = [this](double share) { Progress(share); };
  return nested;
}

void Context::Check() {
  Require<Cancelled>(!execution_.cancel || !*execution_.cancel, "The fit was cancelled.");
  Require<Cancelled>(!current_loop || !current_loop->interrupted(), "The fit was interrupted.");
  if (!execution_.deadline && !execution_.progress) return;
  const Clock::time_point now = Clock::now();
  Require<Cancelled>(!execution_.deadline || now < *execution_.deadline,
                     "The fit passed its deadline.");
  if (execution_.progress && std::this_thread::get_id() == caller_ &&
      now - last_report_ >= kReportInterval) {
    last_report_ = now;
    try {
      execution_.progress(done_);
    } catch (...) {
      if (current_loop) current_loop->Interrupt();
      throw;
    }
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
  if (count <= 1 || free_threads() == 1) {
    for (Index index = 0; index < count; ++index) {
      Check();
      task(index);
    }
    return;
  }
  SharedLoop loop(*this, count, task, execution_.progress != nullptr);
  RunTeam(&loop, static_cast<int>(std::min<Index>(threads_, count)));
  loop.Finish();
}

}  // namespace lsgdr
