// Newton's method with preconditioned conjugate gradients. Squared loss takes one step.
#pragma once

#include "gradient_learning/objective.h"

namespace lsgdr::gradient_learning {

struct Solution {
  Matrix unknown;
  Index iterations = 0;  // Of conjugate gradients, in all steps.
  bool converged = false;
};

// Stops when the objective is within about tolerance^2 of its least value, relatively.
Solution Minimise(const Objective& objective, Matrix start, double tolerance);

}  // namespace lsgdr::gradient_learning
