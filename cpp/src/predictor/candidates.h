// The terms that a predictor may use, given AdaptiveSDR's findings.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "lsgdr/adaptive.h"
#include "lsgdr/predictor.h"
#include "predictor/ridge.h"

namespace lsgdr::predictor {

// A model stores each of its terms under one of these names, and their weights in this order.
enum Role : char { kReduced, kSelected, kInputs, kLinear, kRoles };
inline constexpr std::array<const char*, kRoles> kRoleNames = {"reduced", "selected", "inputs",
                                                               "linear"};

// What a predictor takes from AdaptiveSDR.
struct Findings {
  Findings() = default;
  // `varying` counts the columns of x that vary.
  Findings(const AdaptiveModel& reduction, Index varying);

  // The positions of the inputs in use among `columns`.
  Indices Supported(const Indices& columns) const;

  Matrix components;
  Vector support;
  bool dense = false;
  // How many parameters were fitted to y in choosing the support, and in all.
  double selection = 0;
  double parameters = 0;
  // How many of the last columns are not inputs, but products with them.
  Index products = 0;
};

struct Trial {
  Role role;
  // Its held-out predictions allow for the parameters that were tuned on the same rows.
  FittedTerm fitted;
  double slopes;  // How many it estimates, directly or through its coordinates.
  bool settled = true;
};

// Linear discriminants of the classes along the directions.
struct Discriminants {
  Term term;
  Matrix held_out;
};

struct Trials {
  std::vector<Trial> terms;
  // What the spread of y may depend on, whether or not its mean does.
  Matrix directions = {};
  Indices inputs = {};
  std::optional<Discriminants> discriminants = {};
  // The held-out error of the directions alone, if other terms were tried beside them.
  std::optional<double> reduced_error = {};
  std::vector<std::string> fallbacks = {};
};

// How far apart the logarithms of the scales of a term's coordinates are expected to be.
double ScaleSpread(const Sample& sample, Role role);

// `spread` is as in Tune, and `parameters` were fitted to y in choosing the coordinates.
Trial TryKernel(const Problem& problem, Role role, const Coordinates& coordinates, double spread,
                double parameters = 0);
Trial TryAllInputs(const Problem& problem, bool learn_scales);

// Adds the terms on the directions and on the support to those in `trials`, which owe nothing to
// the reduction. `options` are those that it was fitted with.
void TryReduction(const Problem& problem, const Findings& findings, const AdaptiveOptions& options,
                  Metric metric, Trials& trials);

}  // namespace lsgdr::predictor
