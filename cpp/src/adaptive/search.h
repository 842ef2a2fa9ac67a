// The search for sparse directions: over starts, families of laws, sets of inputs and their number.
#pragma once

#include "adaptive/dimensions.h"

namespace lsgdr::adaptive {

struct Findings : Evidence {
  // With as many directions as were asked for, or else as is best.
  Candidate chosen;
  // Its directions, averaged over the link's random bumps.
  Matrix averaged;
  // All directions of the learned metric, the most useful first.
  Matrix metric;
  // Columns whose outer products sum to the covariance of `averaged` over those bumps. They are
  // laid out as Inference's entries.
  Matrix scatter;
};

// It scales down the problem's weights by how much the rows, or several targets, repeat each other.
Findings Search(Problem& problem);

}  // namespace lsgdr::adaptive
