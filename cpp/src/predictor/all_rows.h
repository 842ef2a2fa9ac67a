// Carries a fit from the sample to all rows of long data, in one pass.
#pragma once

#include <vector>

#include "predictor/ridge.h"

namespace lsgdr::predictor {

// Solves again for the weights of each term's linear part and leading kernels, from every row,
// with the other kernels held as they are. That can only lower the penalised error over all rows,
// and its cost a row is linear in the other kernels. Returns the means of the encoded targets.
Vector FitAllRows(const Data& data, const Problem& problem, const std::vector<FittedTerm*>& terms);

}  // namespace lsgdr::predictor
