// Fits a term for each candidate metric, and blends them by held-out error.
#pragma once

#include <array>
#include <optional>

#include "predictor/problem.h"
#include "predictor/term.h"

namespace lsgdr::predictor {

// A model stores each of its terms under one of these names, and their weights in this order.
enum Role : char { kReduced, kSelected, kInputs, kRoles };
inline constexpr std::array<const char*, kRoles> kRoleNames = {"reduced", "selected", "inputs"};

struct Candidate {
  Role role;
  Coordinates coordinates;
  bool learn_scales = true;
  // The number of parameters that were fitted to y in choosing the coordinates.
  double parameters = 0;
};

// Adds the predictor's arrays to `model`. If `doubted`, it predicts the mean or the classes'
// shares unless the held-out error clearly beats that.
void FitBlend(const Data& data, const Problem& problem, const std::vector<Candidate>& candidates,
              bool doubted, Archive& model);

}  // namespace lsgdr::predictor
