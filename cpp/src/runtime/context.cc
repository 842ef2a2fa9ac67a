// The only file that uses OpenMP, whose limit on threads is the one that users know how to set.
#include "runtime/context.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/pool.h"
#include "runtime/quota.h"
#include "runtime/require.h"
#include "runtime/watched.h"

#ifdef _OPENMP
#include <omp.h>
#include <sched.h>
#endif

namespace lsgdr {
namespace {

constexpr std::chrono::milliseconds kReportInterval(50);

class SharedLoop;
thread_local SharedLoop* current_loop = nullptr;

#ifdef _OPENMP
int UsableThreads(int wanted) {
  if (wanted == 1 || omp_in_parallel()) return 1;
  static const std::optional<int> quota = CpuQuota();
  const int cpus = std::min(omp_get_num_procs(), omp_get_thread_limit());
  return std::min(cpus,
                  wanted > 0 ? wanted : std::min(omp_get_max_threads(), quota.value_or(cpus)));
}
#else
int UsableThreads(int /*wanted*/) { return 1; }
#endif

// OMP_PROC_BIND ties the main thread to one place, and the threads that it starts inherit that.
void UseAllPlaces() {
#if defined(_OPENMP) && defined(__linux__)
  thread_local bool done = false;
  if (std::exchange(done, true) || omp_get_num_places() == 0) return;
  cpu_set_t all{};
  for (int place = 0; place < omp_get_num_places(); ++place) {
    std::vector<int> cpus(omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cpus.data());
    for (const int cpu : cpus) CPU_SET(cpu, &all);
  }
  sched_setaffinity(0, sizeof all, &all);
#endif
}

// Tasks that threads take in order.
class SharedLoop {
 public:
  SharedLoop(Context& context, Index count, const std::function<void(Index)>& task)
      : context_(context), task_(task), count_(count), failed_task_(count) {}

  // Throws the exception of the first task that failed.
  void Run(int threads) {
    RunWithHelpers(threads - 1, [this] { Work(); }, [this] { CheckWhileWaiting(); });
    if (failure_) std::rethrow_exception(failure_);
  }

  // Ends every task at its next check. The loop then throws the exception being handled.
  void Interrupt() {
    Fail(-1);
    interrupted_ = true;
  }
  bool interrupted() const { return interrupted_; }

 private:
  void Fail(Index index) {
    const std::scoped_lock lock(mutex_);
    next_ = count_;
    if (index < failed_task_) {
      failed_task_ = index;
      failure_ = std::current_exception();
    }
  }

  void Work() noexcept {
    if (std::this_thread::get_id() != caller_) UseAllPlaces();
    current_loop = this;
    Context* const watched_before = std::exchange(watched_context, watched_);
    for (Index index = next_++; index < count_; index = next_++) {
      try {
        context_.Check();
        task_(index);
      } catch (...) {
        Fail(index);
      }
    }
    watched_context = watched_before;
    current_loop = nullptr;
  }

  // The calling thread alone can hear of Ctrl-C, so it checks during the others' last tasks.
  void CheckWhileWaiting() noexcept {
    if (interrupted_) return;
    try {
      context_.Check();
    } catch (...) {
      Interrupt();
    }
  }

  std::atomic<Index> next_ = 0;
  std::atomic<bool> interrupted_ = false;
  Context& context_;
  Context* watched_ = watched_context;
  std::thread::id caller_ = std::this_thread::get_id();
  const std::function<void(Index)>& task_;
  Index count_;
  std::mutex mutex_;
  Index failed_task_;
  std::exception_ptr failure_;
};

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
  SharedLoop(*this, count, task).Run(static_cast<int>(std::min<Index>(threads_, count)));
}

}  // namespace lsgdr
