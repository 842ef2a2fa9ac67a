// Cross-validation of the penalties and widths.
#pragma once

#include "gradient_learning/coordinates.h"
#include "gradient_learning/problem.h"
#include "lsgdr/gradient_learning.h"

namespace lsgdr::gradient_learning {

struct Settings {
  KernelFeatures kernel;
  double bandwidth;
  double lambda_f;
  double lambda_gradient;
  // A row for each trial: the width, the penalty and the held-out loss.
  Matrix function_trials;
  Matrix gradient_trials;
};

// Fills in what the options leave open. The problem's rows are in the sample's order, and
// `neighbours` is as for Pairs::Among.
Settings Tune(const Problem& problem, const Matrix& centres, Index neighbours,
              const GradientLearningOptions& options, Context& context);

}  // namespace lsgdr::gradient_learning
