#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <map>
#include <thread>

#include "check.h"
#include "runtime/pool.h"
#include "runtime/quota.h"

namespace lsgdr::test {
namespace {

// The quota of a machine that has these files, or 0 for none.
int QuotaWith(const std::map<std::string, std::string>& files) {
  const std::filesystem::path root =
      std::filesystem::temp_directory_path() / ("lsgdr-quota-" + std::to_string(getpid()));
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << "\n";
  }
  const int quota = CpuQuota(root.string()).value_or(0);
  std::filesystem::remove_all(root);
  return quota;
}

TEST(RuntimeReadsTheQuotaOfVersion2) {
  const std::string groups = "proc/self/cgroup";
  CHECK(QuotaWith({}) == 0);
  CHECK(QuotaWith({{groups, "0::/"}, {"sys/fs/cgroup/cpu.max", "max 100000"}}) == 0);
  CHECK(QuotaWith({{groups, "0::/"}, {"sys/fs/cgroup/cpu.max", "250000 100000"}}) == 3);
  CHECK(QuotaWith({{groups, "0::/"}, {"sys/fs/cgroup/cpu.max", "10000 100000"}}) == 1);
  CHECK(QuotaWith({{groups, "0::/pod/job"},
                   {"sys/fs/cgroup/pod/job/cpu.max", "800000 100000"},
                   {"sys/fs/cgroup/pod/cpu.max", "400000 100000"},
                   {"sys/fs/cgroup/other/cpu.max", "100000 100000"}}) == 4);
}

TEST(RuntimeReadsTheQuotaOfVersion1) {
  const auto quota = [](const std::string& folder, const std::string& time) {
    return QuotaWith({{"proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/job\n0::/"},
                      {"sys/fs/cgroup/cpu/" + folder + "cpu.cfs_quota_us", time},
                      {"sys/fs/cgroup/cpu/" + folder + "cpu.cfs_period_us", "50000"}});
  };
  CHECK(quota("", "100000") == 2);
  CHECK(quota("docker/job/", "150000") == 3);
  CHECK(quota("docker/job/", "-1") == 0);
  CHECK(quota("other/", "100000") == 0);
}

TEST(RuntimeGivesEachOfSeveralCallersItsHelpers) {
  constexpr int kHelpers = 3;
  std::atomic<int> complete = 0;
  const auto call = [&] {
    for (int round = 0; round < 20; ++round) {
      std::atomic<int> arrived = 0;
      std::atomic<int> left = 0;
      const auto meet = [&] {
        for (++arrived; arrived <= kHelpers;) std::this_thread::yield();
        ++left;
      };
      RunWithHelpers(kHelpers, meet, [] {});
      if (left == kHelpers + 1) ++complete;
    }
  };
  std::thread other(call);
  call();
  other.join();
  CHECK(complete == 40);
}

TEST(RuntimeLetsTheCallerCheckWhileAHelperWorks) {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> started = false;
  std::atomic<int> checks = 0;
  const auto work = [&] {
    const bool is_caller = std::this_thread::get_id() == caller;
    if (!is_caller) started = true;
    while (is_caller ? !started : checks < 2) std::this_thread::yield();
  };
  RunWithHelpers(1, work, [&] { ++checks; });
  CHECK(checks >= 2);
}

}  // namespace
}  // namespace lsgdr::test
