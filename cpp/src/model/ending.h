// Records how a fit ended, for Model::ending.
#pragma once

#include <string>

#include "archive/archive.h"

namespace lsgdr {

// A fit has converged if all of its parts have.
void RecordConvergence(Archive& model, bool converged);
// Adds a sentence about what the fit did in place of its usual way, unless it is empty.
void RecordFallback(Archive& model, const std::string& sentence);

}  // namespace lsgdr
