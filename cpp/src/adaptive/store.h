// Writes what AdaptiveModel reads.
#pragma once

#include <optional>

#include "adaptive/estimate.h"
#include "screening/screening.h"

namespace lsgdr::adaptive {

// The evidence for each number of directions. Returns whether y depends on x.
bool StoreEvidence(Archive& model, const Evidence& evidence, double log_p);

// The directions and their uncertainty. With no components, the estimate has no columns.
void StoreEstimate(Archive& model, const Frame& frame, const Estimate& estimate, Index components,
                   const std::optional<Screening>& screening);

// Gives all columns of an input one support and one p-value, and adds the q-values.
void StoreInputs(Archive& model, const Indices& input_of_column);

// Whether the fit converged, and what it did in place of its usual way.
void StoreEnding(Archive& model, const Problem& problem, const Candidate& fit, Index components);

}  // namespace lsgdr::adaptive
