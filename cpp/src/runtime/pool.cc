#include "runtime/pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <mutex>
#include <new>
#include <thread>
#include <vector>

namespace lsgdr {
namespace {

// A thread looks for work this long before it sleeps. That spans the gap between two loops of a
// fit, and is about twice what waking a thread takes. It yields meanwhile to any that can run.
constexpr std::chrono::microseconds kSpinTime(200);
// Well under the time in which a fit must notice Ctrl-C.
constexpr std::chrono::milliseconds kWaitingInterval(10);
// A helper that has had no work for this long ends, so that a process at rest has none.
constexpr std::chrono::seconds kIdleLifetime(5);

template <class Condition>
bool SpinUntil(const Condition& condition) {
  const auto end = std::chrono::steady_clock::now() + kSpinTime;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > end) return false;
    std::this_thread::yield();
  }
  return true;
}

class Pool {
 public:
  void Run(int helpers, const std::function<void()>& work, const std::function<void()>& waiting) {
    Job job{work};
    Offer(job, helpers);
    work();
    Withdraw(job);
    const auto all_left = [&] { return job.helpers == 0; };
    if (SpinUntil(all_left)) return;
    std::unique_lock lock(mutex_);
    while (!left_.wait_for(lock, kWaitingInterval, all_left)) {
      lock.unlock();
      waiting();
      lock.lock();
    }
  }

 private:
  struct Job {
    const std::function<void()>& work;
    std::atomic<int> helpers = 0;
  };

  void Offer(Job& job, int helpers) {
    {
      const std::scoped_lock lock(mutex_);
      seats_.insert(seats_.end(), helpers, &job);
      try {
        for (; idle_ < seats_.size(); ++idle_) std::thread([this] { Help(); }).detach();
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): fewer threads will do.
      }
      has_seats_ = true;
    }
    for (int i = 0; i < helpers; ++i) offered_.notify_one();
  }

  void Withdraw(Job& job) {
    const std::scoped_lock lock(mutex_);
    seats_.erase(std::remove(seats_.begin(), seats_.end(), &job), seats_.end());
    has_seats_ = !seats_.empty();
  }

  void Help() {
    std::unique_lock lock(mutex_);
    while (offered_.wait_for(lock, kIdleLifetime, [this] { return !seats_.empty(); })) {
      Job& job = *seats_.back();
      seats_.pop_back();
      has_seats_ = !seats_.empty();
      --idle_;
      ++job.helpers;
      lock.unlock();
      job.work();
      lock.lock();
      ++idle_;
      --job.helpers;  // The job may be gone after this.
      lock.unlock();
      left_.notify_all();
      if (!SpinUntil([&] { return has_seats_ && lock.try_lock(); })) lock.lock();
    }
    --idle_;
  }

  std::mutex mutex_;
  std::condition_variable offered_;
  std::condition_variable left_;
  std::vector<Job*> seats_;              // A job, once for each helper that it still wants.
  std::atomic<bool> has_seats_ = false;  // Can be read without the lock.
  std::size_t idle_ = 0;
};

// Never destroyed, since its threads may outlive main. A forked child has none of them, and may
// have their lock taken, so it starts afresh.
Pool& ThePool() {
  static Pool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { new (&ThePool()) Pool; });
    return new Pool;
  }();
  return *pool;
}

// Made at load, since a fork during the first call would leave the child waiting for it.
[[maybe_unused]] const Pool& kPoolAtLoad = ThePool();

}  // namespace

void RunWithHelpers(int helpers, const std::function<void()>& work,
                    const std::function<void()>& waiting) {
  ThePool().Run(helpers, work, waiting);
}

}  // namespace lsgdr
