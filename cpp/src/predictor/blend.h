// Blends the terms that were tried, by held-out error.
#pragma once

#include "predictor/candidates.h"

namespace lsgdr::predictor {

struct Blend {
  std::vector<Trial> terms;  // Those with a share.
  Vector shares = Vector::Zero(kRoles);
  Matrix held_out;
};

// If y is `maybe_independent` of x, the blend has no terms unless its held-out error clearly beats
// that of the mean, or of the classes' shares.
Blend ChooseBlend(const Problem& problem, std::vector<Trial> trials, bool maybe_independent);

}  // namespace lsgdr::predictor
