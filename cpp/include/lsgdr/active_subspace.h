// Active subspaces: the eigenvectors of the mean outer product of a simulator's gradient, with a
// surrogate of the simulator.
#pragma once

#include <cstdint>

#include "lsgdr/data.h"
#include "lsgdr/model.h"

namespace lsgdr {

// The target is one column of numbers. Known gradients go in Extras::gradient.
struct ActiveSubspaceOptions {
  Index components = kAuto;
  // features x 2: each input's least and greatest value, which are scaled to -1 and 1. If empty,
  // the inputs are standardised.
  ConstMatrixView bounds = {};
  std::uint64_t seed = 0;
};

// It also converts to Predictor.
class LSGDR_EXPORT ActiveSubspaceModel : public Projection {
 public:
  explicit ActiveSubspaceModel(const Model& model);

  // features x 2: a 95% interval for each eigenvalue.
  ConstMatrixView eigenvalue_intervals() const { return Array("eigenvalue_intervals"); }
  // features x 1. Row j is a 95% bound on the sine of the largest angle between the span of the
  // first j + 1 directions and the true one.
  ConstMatrixView subspace_errors() const { return Array("subspace_errors"); }
  // True if gradients were given, but plainly disagreed with the values and were left out.
  bool rejected_gradients() const;
};

LSGDR_EXPORT ActiveSubspaceModel Fit(const Data& data, const ActiveSubspaceOptions& options,
                                     const Execution& execution = {});

}  // namespace lsgdr
