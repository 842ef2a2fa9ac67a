// Limited-memory BFGS with a preconditioner.
#pragma once

#include <functional>

#include "linalg/dense.h"

namespace lsgdr {

struct ValueAndGradient {
  double value = 0;
  Vector gradient;
};

struct Lbfgs {
  std::function<ValueAndGradient(const Vector& point)> evaluate;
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

struct Minimum {
  Vector point;
  double promise = 0;  // What the next step would gain, if the objective were quadratic.
};

// Returns a point that is no worse than `point`, where the objective is `slope`.
Minimum Minimise(const Lbfgs& lbfgs, Vector point, ValueAndGradient slope);

}  // namespace lsgdr
