// The test of whether y depends on x at all.
#pragma once

#include <optional>

#include "adaptive/problem.h"

namespace lsgdr::adaptive {

// y counts as dependent when the p-value is below this.
inline constexpr double kDependenceLevel = 0.02;

// The log of the p-value. It joins the bound that the best candidate's `score` gives with a test
// that sees weaker and simpler signals: that of the screening if there was one, or else a
// resampling test of moments.
double LogDependencePValue(const Problem& problem, double score, std::optional<double> screening);

}  // namespace lsgdr::adaptive
