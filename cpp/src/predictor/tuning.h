// Chooses a term's kernel by marginal likelihood, at a cost that does not grow with the rows.
#pragma once

#include "predictor/problem.h"

namespace lsgdr::predictor {

// Variances are in units of the noise's.
struct Tuning {
  Matrix warps;  // With the learned scales.
  Eigen::Vector3d amplitudes;
  double linear = 0;  // The variance of the constant, and of all slopes together.
  // The effective number of parameters that were tuned, for each value of y that tuned them.
  double freedom = 0;
};

// `z` holds the sample's standardised coordinates. Unless `learn_scales`, they are not warped and
// share one scale.
Tuning Tune(const Problem& problem, const Matrix& z, bool learn_scales);

}  // namespace lsgdr::predictor
