// The link's bumps are placed at random. Where no few directions describe y exactly, that moves the
// best span, and quite different spans can be about as good. So the span is averaged over fresh
// bumps, and its scatter joins its errors.
#pragma once

#include <vector>

#include "adaptive/search.h"

namespace lsgdr::adaptive {

// Sets the findings' scatter, and improves their chosen candidate and its averaged directions. The
// leading columns of `alternatives` are other starts, the likeliest first.
void Settle(const Problem& problem, const std::vector<Matrix>& alternatives, Findings& findings);

}  // namespace lsgdr::adaptive
