// The link's bumps are placed at random. Where no few directions describe y exactly, that moves the
// best span, and quite different spans can be about as good. So the span is averaged over fresh
// bumps, and its scatter joins its errors.
#pragma once

#include <vector>

#include "adaptive/search.h"
#include "adaptive/starts.h"

namespace lsgdr::adaptive {

// Sets the findings' scatter, and improves their chosen candidate and its averaged directions. The
// `starts` may lead to other optima.
void AverageSpans(const Problem& problem, const std::vector<Start>& starts, Findings& findings);

}  // namespace lsgdr::adaptive
