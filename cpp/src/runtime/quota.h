// The share of the machine that a container is allowed.
#pragma once

#include <optional>
#include <string>

namespace lsgdr {

// The tightest CPU quota, rounded up to whole CPUs, of the control groups (version 1 or 2) that
// hold this process. `root` is put before the paths /proc and /sys.
std::optional<int> CpuQuota(const std::string& root = "");

}  // namespace lsgdr
