// Checks of the caller's input.
#pragma once

#include <iomanip>
#include <sstream>
#include <string>

#include "lsgdr/error.h"

namespace lsgdr {

template <typename... Parts>
std::string Join(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

// The parts should name the argument, its value and the rule. They are joined only on failure.
template <typename Exception = InvalidArgument, typename... Parts>
void Require(bool holds, const Parts&... parts) {
  if (!holds) throw Exception(Join(parts...));
}

// Refuses work that would hold more than 4 GiB at once. The parts name what asks for it.
template <typename... Parts>
void RequireMemory(double doubles, const Parts&... cause) {
  constexpr double kLimitGib = 4;
  const double gib = doubles * sizeof(double) / (1 << 30);
  Require(gib <= kLimitGib, cause..., " would need ", std::setprecision(3), gib,
          " GiB of memory, and the limit is ", kLimitGib, " GiB.");
}

}  // namespace lsgdr
