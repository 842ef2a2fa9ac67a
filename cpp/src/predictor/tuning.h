// Chooses a term's kernel by marginal likelihood, at a cost that does not grow with the rows.
#pragma once

#include "predictor/descent.h"

namespace lsgdr::predictor {

// Variances are in units of the noise's.
struct Tuning {
  Matrix warps;  // With the learned scales.
  Amplitudes amplitudes;
  double linear = 0;  // The variance of the constant, and of all slopes together.
  // The effective number of parameters that were tuned, for each value of y that tuned them.
  double freedom = 0;
  double nuisance = 0;  // As in Batch.
  bool settled = true;
};

// With more coordinates than this, they share one scale.
inline constexpr Index kMostScales = 256;

// From the best point for these unscaled `warps`, which `values` of y chose.
Tuning TuningAt(const Optimum& optimum, const Matrix& warps, double values);

// `z` holds the sample's standardised coordinates, and `spread` is the prior standard deviation of
// the logarithms of their scales. If it is 0, they share one scale and are not warped.
Tuning Tune(const Problem& problem, const Matrix& z, double spread);

}  // namespace lsgdr::predictor
