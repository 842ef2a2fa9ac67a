// Finds the most probable kernel. Points are those of likelihood.h.
#pragma once

#include "predictor/likelihood.h"

namespace lsgdr::predictor {

// Beyond this, rounding swamps the noise.
inline constexpr double kMostLogVariance = 20;

// A normal prior on the point. It draws the log scales to within about `spread` of each other,
// which keeps few rows from overfitting them.
struct Prior {
  Prior(Index scales, Index coordinates, double spread);

  Vector Gradient(const Vector& point) const { return Multiply(precision, point - mean); }
  double Value(const Vector& point) const { return Gradient(point).dot(point - mean) / 2; }

  Vector mean;
  Matrix precision;
};

struct Optimum {
  Vector point;
  double parameters = 0;  // Their effective number.
};

// Newton's method from `point`, with damping that grows when a step fails.
Optimum Descend(const Problem& problem, const std::vector<Group>& groups, const Prior& prior,
                Vector point);

}  // namespace lsgdr::predictor
