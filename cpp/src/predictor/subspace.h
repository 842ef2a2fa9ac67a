// The eigenvectors of the mean outer product of some gradients, and how sure they are.
#pragma once

#include <vector>

#include "linalg/symmetric.h"
#include "runtime/context.h"

namespace lsgdr::predictor {

// Each matrix has a row for each run.
struct GradientFields {
  Matrix best;
  // Those of surrogates that were fitted to half of the runs, if the surrogate's error matters.
  std::vector<Matrix> halves = {};
  // About how much of the mean squared gradient the surrogate misses.
  double missed = 0;
};

struct Subspace {
  Spectrum spectrum;
  Index dimension;   // Where the eigenvalues fall most. 0 if all are 0.
  Matrix intervals;  // These two are as in ActiveSubspaceModel.
  Vector errors;
};

Subspace FindSubspace(const GradientFields& fields, const Vector& weights, std::uint64_t seed,
                      Context& context);

}  // namespace lsgdr::predictor
