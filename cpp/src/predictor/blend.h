// Fits a term for each candidate metric, and blends them by held-out error.
#pragma once

#include "predictor/candidates.h"

namespace lsgdr::predictor {

// Adds the predictor's arrays to `model`. If `doubted`, it predicts the mean or the classes'
// shares unless the held-out error clearly beats that.
void FitBlend(const Data& data, const Problem& problem, const std::vector<Candidate>& candidates,
              bool doubted, Archive& model);

}  // namespace lsgdr::predictor
