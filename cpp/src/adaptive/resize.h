// Starts with one direction fewer or more than a fitted candidate has.
#pragma once

#include <vector>

#include "adaptive/polish.h"
#include "adaptive/starts.h"

namespace lsgdr::adaptive {

// Without the least informative direction.
Start Shrunk(const Problem& problem, const Candidate& candidate);

// With a direction from the moments of what the candidate leaves unexplained: over all inputs, and
// over its own and the few that stand out alone. Also with one more input as a direction.
std::vector<Start> Grown(const Problem& problem, const Candidate& candidate);

}  // namespace lsgdr::adaptive
