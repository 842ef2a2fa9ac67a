// Blends the terms that are fitted by least squares, by held-out error.
#pragma once

#include "predictor/candidates.h"

namespace lsgdr::predictor {

struct Blend {
  std::vector<Trial> terms;  // Those with a share.
  Vector shares = Vector::Zero(kRoles);
  // Multiplies all shares, so that the prediction fades to a constant with the evidence for it.
  double credence = 1;
  double freedom = 0;  // The slopes of the terms, by their shares.
  Matrix held_out;
};

// From 0 to 1, for a prediction whose held-out log-likelihood exceeds a constant's by `gain`.
double Credence(double gain);

// It takes the trials' terms. Their curves take part where the link function is the identity.
Blend ChooseBlend(const Problem& problem, Trials& trials);

}  // namespace lsgdr::predictor
