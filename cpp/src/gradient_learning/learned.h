// What a fit found, and the model that is made of it.
#pragma once

#include "data/sample.h"
#include "gradient_learning/coordinates.h"
#include "gradient_learning/tuning.h"

namespace lsgdr::gradient_learning {

inline constexpr const char* kRegressorKind = "gradient_regressor";
inline constexpr const char* kClassifierKind = "gradient_classifier";

// Gradients are along the principal axes, and of the standardised responses.
struct Learned {
  Matrix metric;
  Matrix values;  // Of the kernels at the centres: a row for each response.
  Matrix slopes;  // Likewise, with a row for each axis of each response.
  Vector offsets;
  // Summed over the responses, in the proportions that the model reports.
  Matrix outer_product;
  Matrix rkhs_product;  // The inner products of the gradient's components in the kernel's space.
  Index iterations = 0;
  bool converged = true;
};

// The sample's x has been divided by `unit` on the way to `axes`. `gain` turns the outer product's
// gradients into the units in which the model reports them.
struct Units {
  double unit;
  double gain;
  Vector response_weights;
};

Archive MakeModel(const Sample& sample, const Units& units, Axes axes, const Settings& settings,
                  const Learned& learned, const GradientLearningOptions& options);

}  // namespace lsgdr::gradient_learning
