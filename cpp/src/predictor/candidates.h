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
enum Role : char { kReduced, kSelected, kInputs, kLinear, kAxial, kRotated, kCurves, kRoles };
inline constexpr std::array<const char*, kRoles> kRoleNames = {
    "reduced", "selected", "inputs", "linear", "axial", "rotated", "curves"};

// With up to this many inputs, any of them may change the spread, selected or not.
inline constexpr Index kFewInputs = 24;

// What a predictor takes from AdaptiveSDR.
struct Findings {
  Findings() = default;
  // `varying` counts the columns of x that vary.
  Findings(const AdaptiveModel& reduction, const AdaptiveOptions& options, Index varying);

  // The positions of the inputs in use among `columns`.
  Indices Supported(const Indices& columns) const;

  Index dimension = 0;
  Matrix components;  // The directions, and then an axis for each column that is adjusted for.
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

// The mean of some IndexTerms, on the scale of the family's link function.
struct CurvedTrial {
  Role role = kCurves;
  std::vector<Archive> terms;  // None if no curves were tried.
  Matrix held_out;
  double freedom = 0;
};

struct Trials {
  // The least held-out error of the terms so far.
  double LeastError(const Problem& problem) const;
  bool Has(Role role) const;

  std::vector<Trial> terms;
  CurvedTrial curves = {};
  // What the spread of y may depend on, whether or not its mean does.
  Matrix directions = {};
  Indices inputs = {};
  std::optional<Discriminants> discriminants = {};
  // The held-out values of the kernel on the directions, if other terms were tried beside it.
  Matrix reduced = {};
  std::vector<Diagnostic> diagnostics = {};
  TargetFamily family = TargetFamily::kAuto;
  bool logarithmic = false;  // Whether the terms were fitted to the logarithm of y.
};

void TryLinear(const Data& data, const Problem& problem, Trials& trials);
// With `learn_scales`, up to three kernels: the plain one, one along the main directions of its
// gradient, and one on Distance::kAxial.
void TryInputs(const Problem& problem, bool learn_scales, Trials& trials);

// A smooth kernel that leaves less of the variance than this needs no other term beside it.
inline constexpr double kNegligibleError = 2e-4;
// Axes that follow the gradient have seen y, and their held-out error hides how wildly they can
// miss at the data's corners. So they must lower it to this share.
inline constexpr double kRotatedError = 0.7;

// Adds the terms on the directions and on the support to those in `trials`, which owe nothing to
// the reduction. `options` are those that it was fitted with.
void TryReduction(const Problem& problem, const Findings& findings, const AdaptiveOptions& options,
                  Metric metric, Trials& trials);

}  // namespace lsgdr::predictor
