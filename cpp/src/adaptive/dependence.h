// The test of whether y depends on x at all.
#pragma once

#include <optional>

#include "adaptive/problem.h"

namespace lsgdr::adaptive {

// y counts as dependent when the p-value is below this.
inline constexpr double kDependenceLevel = 0.02;

// Whether a candidate with this score leaves a test of moments nothing to add.
bool ShowsDependence(double score);

// The test of moments on all rows of long data, in one pass.
struct MomentTest {
  double p_value;
  Vector direction;  // In the problem's inputs: where the moments stand out most.
};
MomentTest TestAllRows(const Data& data, const Sample& sample, const Problem& problem);

// The log of the p-value. It joins the bound that the best candidate's `score` gives with a test of
// moments, which sees weaker and simpler signals: this one, or else one that resamples the sample.
double LogDependencePValue(const Problem& problem, double score, std::optional<double> moments);

}  // namespace lsgdr::adaptive
