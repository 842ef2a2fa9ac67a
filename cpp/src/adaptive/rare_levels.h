// Far values of y are usually outliers, and the search is built to ignore them. Those of a rare
// category are its effect, so the search must be led to them.
#pragma once

#include "data/rows.h"

namespace lsgdr::adaptive {

// The rows' weights, with 0 for far values of y that no rare level of a column accounts for. Empty
// if none accounts for any, or y is not one column of numbers.
Vector TrustedWeights(const Rows& rows);

}  // namespace lsgdr::adaptive
