// The search over starts, families of laws, sets of inputs and numbers of directions.
#pragma once

#include <vector>

#include "adaptive/polish.h"

namespace lsgdr::adaptive {

// The likelihood fits at most this many directions.
inline constexpr Index kMostDirections = 12;

struct Findings {
  // The best candidate with 1, 2, ... directions: up to as many as the options ask for, or else
  // to one more than is best.
  std::vector<Candidate> candidates;
  // All directions of the learned metric, the most useful first.
  Matrix metric;
};

// With several targets, it scales down the problem's weights by how much they repeat each other.
Findings Search(Problem& problem);

// The position of the lowest score.
Index BestOf(const std::vector<Candidate>& candidates);

}  // namespace lsgdr::adaptive
