// Finds the few inputs of a wide table that matter, in passes whose sums grow with d, not d^2.
#pragma once

#include <cstdint>

#include "data/survey.h"

namespace lsgdr {

struct Screening {
  // Columns of x, ascending: those that were found to matter, then the next best.
  Indices kept;
  // For every column of x, not corrected for the search. Constant columns have 1.
  Vector p_values;
  // The number of inputs that were tested.
  Index searched = 0;
  // Of the hypothesis that y depends on no input, corrected for the search.
  double p_any = 1;
};

struct ScreeningOptions {
  Index least_kept = 10;
  Index most_kept = 50;
  std::uint64_t seed = 0;
  // The input of each column of x, or empty. An input's columns are kept together if there is room.
  Indices inputs = {};
  // Columns that are kept in any case, ascending. The others are tested for what they add.
  Indices given = {};
};

// Reports its progress within the context's current stage.
Screening ScreenInputs(const Data& data, const Survey& survey, const ScreeningOptions& options,
                       Context& context);

}  // namespace lsgdr
