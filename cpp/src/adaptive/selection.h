// The set of inputs with the highest evidence.
#pragma once

#include "adaptive/inference.h"

namespace lsgdr::adaptive {

// Its columns, ascending. It is sought among the fitted inputs and the likeliest others, and
// among sets of at least so many columns.
Indices SelectInputs(const Inference& inference, Index least_columns = 0);

// Polishes and selects inputs in turn, unless it is plain that the score will not beat `rival`.
// `needed` of the inputs were selected by an earlier fit.
Candidate PolishAndSelect(const Problem& problem, Candidate best, Index needed, double rival);

}  // namespace lsgdr::adaptive
