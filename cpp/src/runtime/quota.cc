#include "runtime/quota.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>

namespace lsgdr {
namespace {

constexpr double kNoQuota = std::numeric_limits<double>::infinity();

// No limit is written as "max" in version 2, which fails to parse, and as -1 in version 1.
double QuotaOfGroup(const std::string& folder, bool unified) {
  double time = 0;
  double period = 0;
  if (unified) {
    std::ifstream(folder + "/cpu.max") >> time >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> time;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return time > 0 && period > 0 ? time / period : kNoQuota;
}

}  // namespace

std::optional<int> CpuQuota(const std::string& root) {
  double quota = kNoQuota;
  std::ifstream groups(root + "/proc/self/cgroup");
  for (std::string id, controllers, path; std::getline(groups, id, ':') &&
                                          std::getline(groups, controllers, ':') &&
                                          std::getline(groups, path);) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = root + (unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/cpu");
    // A group's ancestors limit it too, and a container sees its own group at the top.
    quota = std::min(quota, QuotaOfGroup(mount, unified));
    for (; path.size() > 1 && path.front() == '/'; path.erase(path.rfind('/'))) {
      quota = std::min(quota, QuotaOfGroup(mount + path, unified));
    }
  }
  if (quota > std::numeric_limits<int>::max()) return std::nullopt;
  return static_cast<int>(std::ceil(quota));
}

}  // namespace lsgdr
