// A linear model of any number of inputs, from passes that hold only a few vectors: conjugate
// gradients on the normal equations, stopped where held-out error is least. For each target that is
// partial least squares.
#pragma once

#include <cstdint>

#include "data/blocks.h"
#include "data/survey.h"

namespace lsgdr::predictor {

inline constexpr Index kLinearFolds = 4;

// A row's fold follows from its group, or else from its product with the probe. So copies share a
// fold, and the order of the rows does not matter.
Vector FoldProbe(Index inputs, std::uint64_t seed);
Indices FoldsOf(const Block& block, const Matrix& probe);

// For the survey's standardised columns. Both have no columns if they would take too much memory.
struct PartialLeastSquares {
  Matrix slopes;       // A column for each target.
  Matrix fold_slopes;  // Likewise without each fold, side by side.
};

PartialLeastSquares FitPartialLeastSquares(const Data& data, const Survey& survey,
                                           const Vector& probe, Context& context);

}  // namespace lsgdr::predictor
