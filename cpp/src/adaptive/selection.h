// The set of inputs with the highest evidence.
#pragma once

#include "adaptive/inference.h"

namespace lsgdr::adaptive {

// Its columns, ascending. It is sought among the fitted inputs and the likeliest others.
Indices SelectInputs(const Inference& inference);

}  // namespace lsgdr::adaptive
