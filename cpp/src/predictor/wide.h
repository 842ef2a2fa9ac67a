// Data with too many columns to hold. A few columns stand in for it: the inputs that AdaptiveSDR
// selected, or else its directions, and the predictions of a linear model of all inputs.
#pragma once

#include "predictor/candidates.h"

namespace lsgdr::predictor {

struct Narrowed {
  // In the caller's units. Its x holds `columns` of the data, and then products with `projection`.
  // Those of the linear model come last, and each is from a fit without its row's fold.
  Rows table;
  Indices columns;
  Matrix projection;  // A row for each product, which is of the centred x.
  Index predictions = 0;
  Findings findings;  // For the table's columns.
};

// Reads the data some tens of times, and keeps sparse rows sparse.
Narrowed Narrow(const Data& data, const Survey& survey, const Findings& findings, bool with_linear,
                std::uint64_t seed, Context& context);

// The term that repeats the linear model's predictions, for a sample of the table.
Trial LinearTrial(const Narrowed& narrowed, const Survey& survey, const Problem& problem);

}  // namespace lsgdr::predictor
