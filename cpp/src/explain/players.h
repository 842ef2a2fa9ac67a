// The features that act as one input.
#pragma once

#include <vector>

#include "linalg/dense.h"
#include "lsgdr/model.h"

namespace lsgdr::explain {

// The features of each input, which may have none. `inputs` is as for Explainer.
std::vector<Indices> FeaturesOfInputs(const Model& model, ConstMatrixView inputs);

// Throws unless the model `holds` what is needed for its `purpose`.
void RequireKept(const Model& model, bool holds, const char* purpose);

}  // namespace lsgdr::explain
