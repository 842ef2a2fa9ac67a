// The search over starts, families of laws, sets of inputs and numbers of directions.
#pragma once

#include "adaptive/polish.h"

namespace lsgdr::adaptive {

// The likelihood fits at most this many directions.
inline constexpr Index kMostDirections = 12;

// Scores of the same model differ by about this much from one basis or start to another.
inline constexpr double kJitter = 20;
// A gap in scores that neither that nor further polishing will close.
inline constexpr double kDecisive = 50;

struct Findings {
  // The best scores with 1, 2, ... directions: up to as many as the options ask for, or else to one
  // more than is best.
  Vector scores;
  // With as many directions as were asked for, or else as is best.
  Candidate chosen;
  // Its directions, moved into the mean span of the fits that were nearly as good.
  Matrix averaged;
  // All directions of the learned metric, the most useful first.
  Matrix metric;
  // Columns whose outer products sum to the covariance of `averaged` over the link's random bumps.
  // They are laid out as Inference's entries.
  Matrix scatter = {};
};

// What each direction after the first pays in those scores, if the best of them is `score`.
double MisfitCharge(double score);

// With several targets or groups, it scales down the problem's weights by how much the scores still
// repeat each other.
Findings Search(Problem& problem);

}  // namespace lsgdr::adaptive
