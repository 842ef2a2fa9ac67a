// Learns an increasing function of each input together with the directions and the link.
#pragma once

#include "adaptive/polish.h"

namespace lsgdr::reduction {

// From the best fit to the inputs as they are. Returns the table that InputWarps reads, in the
// caller's units. It has no rows if the evidence prefers straight lines.
Matrix LearnWarps(const Sample& sample, const adaptive::Problem& problem,
                  const adaptive::Candidate& straight);

}  // namespace lsgdr::reduction
