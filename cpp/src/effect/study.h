// The rows that an effect is estimated from, checked and held in memory.
#pragma once

#include <vector>

#include "data/rows.h"
#include "lsgdr/effect.h"
#include "runtime/context.h"

namespace lsgdr::effect {

// x is in the caller's units, and "group" is the only extra. y is class codes if it has two values,
// and otherwise has a standard deviation of 1. The rows are in the order of their treatments, so
// folds are stratified by arm.
struct Study : Rows {
  Study(const Data& data, const EffectOptions& options, Context& context);

  bool has_arms() const { return arms.size() > 0; }
  // The two treatments whose outcomes a stored model compares.
  double low() const { return has_arms() ? 0 : -1; }
  static double high() { return 1; }

  Vector treatment;   // 0 or 1, or a standardised dose.
  Vector propensity;  // In the same units. Empty unless it is known.
  Vector arms;        // The caller's two values. Empty for a dose.
  double unit = 1;    // From an effect here to one in the caller's units.
  std::vector<Diagnostic> diagnostics;
};

}  // namespace lsgdr::effect
