// Cheap looks that spare the sparse or the dense fit where it plainly cannot win.
#pragma once

#include "dense/propagation.h"
#include "screening/screening.h"

namespace lsgdr::reduction {

// Whether the inputs are uncorrelated, and those that the screening found leave no diffuse signal
// in the others. It takes two passes.
bool LooksSparse(const Data& data, const Survey& survey, const Screening& screening,
                 std::uint64_t seed, Context& context);

// Whether a few of these columns of x could explain the dense fit's working responses about as well
// as it does.
bool FewInputsCouldCompete(const dense::Shrinkage& shrinkage, const dense::Fit& fit,
                           const Indices& columns);

}  // namespace lsgdr::reduction
