// Limited-memory BFGS with a preconditioner.
#pragma once

#include <functional>

#include "linalg/dense.h"

namespace lsgdr::adaptive {

struct Slope {
  double value = 0;
  Vector gradient;
};

struct Descent {
  std::function<Slope(const Vector& point)> evaluate;
  // Multiplies by an approximate inverse of the Hessian.
  std::function<Vector(const Vector& gradient)> precondition;
  // Called when the point last evaluated becomes the best.
  std::function<void()> accept;
  int most_evaluations = 0;
  // Stops when the next step promises to gain less than this.
  double tolerance = 0;
  // This many steps that overshoot do not count towards `most_evaluations`.
  int spare_evaluations = 0;
};

// Returns a point that is no worse than `point`, where the objective is `slope`.
Vector Minimise(const Descent& descent, Vector point, Slope slope);

}  // namespace lsgdr::adaptive
