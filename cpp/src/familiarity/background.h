// A few rows that stand for the training rows, as what predictions are explained against.
#pragma once

#include "data/rows.h"
#include "runtime/random.h"

namespace lsgdr::familiarity {

// In the caller's units, with a row each. The weights sum to 1.
inline constexpr const char* kBackgroundRows = "background.rows";
inline constexpr const char* kBackgroundWeights = "background.weights";

// Some of the standardised rows, whose columns have nearly the laws of all. `emphasis` is how much
// each column matters.
Rows TypicalRows(const Rows& rows, const Vector& emphasis, Random& random);

// Made-up rows with nearly the same law in each column, and like correlations.
Rows ImaginedRows(const Rows& rows, Random& random);

}  // namespace lsgdr::familiarity
