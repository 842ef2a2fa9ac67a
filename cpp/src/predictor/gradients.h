// Fits a term to values and gradients together, as one Gaussian process.
#pragma once

#include "predictor/candidates.h"

namespace lsgdr::predictor {

// For one numeric target, and a sample of at most kMostAutoCentres rows. `gradients` has a row
// each, in the sample's units. The rows of `axes` are orthonormal, and are the term's coordinates.
Trial TryWithGradients(const Problem& problem, Role role, const Matrix& axes,
                       const Matrix& gradients);

// Whether the gradients plainly disagree with the sample's values. `surrogate` holds those of a fit
// to the values alone, which leaves the share `unexplained` of their variance on held-out rows.
bool GradientsDisagree(const Sample& sample, const Matrix& gradients, const Matrix& surrogate,
                       double unexplained);

}  // namespace lsgdr::predictor
