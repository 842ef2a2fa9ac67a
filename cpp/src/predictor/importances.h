// How much each input moves a predictor's answers.
#pragma once

#include "predictor/problem.h"

namespace lsgdr::predictor {

// For each column of the caller's x, as in ShuffleImportances. They sum to 1, or are all 0. `part`
// holds the predictor's arrays, and `deviations` are those of all columns. Where inputs are many,
// only those in `support` are shuffled, and the rest are judged by their gradients.
Vector Importances(const Problem& problem, const Archive& part, const Indices& support,
                   const Vector& deviations);

}  // namespace lsgdr::predictor
