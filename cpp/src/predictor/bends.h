// Logarithmic warps for a smooth function. Physical laws are mostly products of powers, which are
// far smoother in logarithms.
#pragma once

#include <functional>

#include "predictor/descent.h"

namespace lsgdr::predictor {

// For some unscaled warps, the best point from a start, or with `search` false the start itself.
// Only differences between the values matter.
using Evaluate = std::function<Optimum(const Matrix& warps, const Vector& start, bool search)>;

// Tries logarithms of the coordinates `z` that have the largest scales, one at a time. It changes
// `warps` and `optimum` where they are clearly better.
void Bend(const Matrix& z, const Evaluate& evaluate, Matrix& warps, Optimum& optimum);

}  // namespace lsgdr::predictor
