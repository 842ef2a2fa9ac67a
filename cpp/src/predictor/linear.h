// The linear term on all inputs, for a sample that holds them: ridge regression, with its penalty
// and the columns' units left to the data.
#pragma once

#include <vector>

#include "predictor/ridge.h"

namespace lsgdr::predictor {

// The fit takes the eigenvectors of a Gram matrix of the rows or of the columns, up to this size.
inline constexpr Index kLargestGram = 2000;

struct LinearFit {
  FittedTerm fitted;
  double parameters;  // Their effective number, for each target.
};

// Factors for the standardised columns: ones, and then those that give the caller's units, unless
// the columns' spreads are so alike that it would make no difference.
std::vector<Vector> UnitsToTry(const Vector& scales);

// Long data is read once more, so that the term sees every row.
LinearFit FitLinear(const Data& data, const Problem& problem);

}  // namespace lsgdr::predictor
