// How much each input moves a predictor's answers.
#pragma once

#include "predictor/problem.h"

namespace lsgdr::predictor {

// For each column of the caller's x, as in ShuffleImportances. `part`
// holds the predictor's arrays, and `deviations` are those of all columns. Where inputs are many,
// only those in `support` are shuffled, and the rest are judged by their gradients.
Vector Importances(const Problem& problem, const Archive& part, const Indices& support,
                   const Vector& deviations);

// Scaled to sum to 1. One that could be chance is first shrunk by its q-value, if there are any.
// `inputs` holds the caller's columns of each input.
Vector Shares(const Problem& problem, const Archive& part, Vector importances,
              const Vector& q_values, const std::vector<Indices>& inputs);

// Columns of x by outputs: what a column's being unknown adds to the variance of a prediction.
Matrix UnknownVariances(const Problem& problem, const Archive& part, const Vector& importances);

}  // namespace lsgdr::predictor
