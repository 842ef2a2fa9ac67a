// The metrics that a predictor may use, given AdaptiveSDR's findings.
#pragma once

#include <array>
#include <vector>

#include "lsgdr/adaptive.h"
#include "lsgdr/predictor.h"
#include "predictor/problem.h"
#include "predictor/term.h"

namespace lsgdr::predictor {

// A model stores each of its terms under one of these names, and their weights in this order.
enum Role : char { kReduced, kSelected, kInputs, kRoles };
inline constexpr std::array<const char*, kRoles> kRoleNames = {"reduced", "selected", "inputs"};

struct Candidate {
  Role role;
  Coordinates coordinates;
  // How far apart the logarithms of the coordinates' scales are expected to be. 0 ties them.
  double spread = 0;
  // The number of parameters that were fitted to y in choosing the coordinates.
  double parameters = 0;
  // If not empty, predictions for the checked rows that owe nothing to those rows' targets.
  Matrix cross_fitted = {};
};

Candidate OnAllInputs(const Sample& sample, bool learn_scales);

// `varying` counts the columns of x that vary, of which the sample may hold only the support.
std::vector<Candidate> Candidates(const Problem& problem, const AdaptiveModel& reduction,
                                  Index varying, Metric metric);

}  // namespace lsgdr::predictor
