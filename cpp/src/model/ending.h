// Records how a fit ended, for Model::ending and Model::diagnostics.
#pragma once

#include <vector>

#include "archive/archive.h"
#include "lsgdr/model.h"

namespace lsgdr {

// A fit has converged if all of its parts have.
void RecordConvergence(Archive& model, bool converged);
// Adds what the fit did in place of its usual way, unless it has no code.
void Record(Archive& model, const Diagnostic& diagnostic);
std::vector<Diagnostic> ReadDiagnostics(const Archive& model);

}  // namespace lsgdr
