// Fits a term for each candidate metric, and blends them by held-out error.
#pragma once

#include "predictor/candidates.h"

namespace lsgdr::predictor {

// Adds the predictor's arrays to `model`. If y is `maybe_independent` of x, it predicts the mean or
// the classes' shares unless the held-out error clearly beats that.
void FitBlend(const Data& data, const Problem& problem, const std::vector<Candidate>& candidates,
              bool maybe_independent, Archive& model);

}  // namespace lsgdr::predictor
