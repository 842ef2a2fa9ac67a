// A predictor of a simulator: the terms of SDRRegressor that have a smooth gradient, fitted to y or
// to its logarithm, and to known gradients too.
#pragma once

#include <cstdint>

#include "data/rows.h"
#include "lsgdr/predictor.h"
#include "runtime/context.h"

namespace lsgdr::predictor {

struct Surrogate {
  Predictor model;
  double unexplained;   // The share of y's variance that it leaves on held-out runs.
  bool used_gradients;  // False if there were none, or if they disagreed with the values.
};

// The runs are in the caller's units. With gradients, there are at most kMostAutoCentres.
Surrogate FitSurrogate(const Rows& runs, std::uint64_t seed, Context& context);

}  // namespace lsgdr::predictor
