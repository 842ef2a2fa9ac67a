// From the terms that were tried to a model's arrays.
#pragma once

#include "predictor/candidates.h"

namespace lsgdr::predictor {

// The arrays that Inputs reads, for a sample of the caller's own columns.
Archive InputsOf(const Sample& sample);

// For a sample whose one target is a logarithm: the same rows with its exponential, and
// standardised values of the one as those of the other.
Sample Exponentiated(const Sample& logarithms);
Matrix Exponentiated(const Matrix& values, const Sample& logarithms, const Sample& plain);

// Blends the terms, carries them to all rows, calibrates them, and adds the result to `model` with
// the `inputs`.
void StorePredictor(const Data& data, const Problem& problem, Trials trials, Archive inputs,
                    Archive& model);

}  // namespace lsgdr::predictor
