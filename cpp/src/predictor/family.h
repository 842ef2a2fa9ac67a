// The family of a prediction: normal, Poisson or multinomial. Kernels are fitted by least squares
// to its outcomes, which are numbers, rates or class indicators, and terms are summed on the scale
// of its link function.
#pragma once

#include "data/sample.h"

namespace lsgdr::predictor {

enum class LinkFunction : char { kIdentity, kLog, kLogit };

// An outcome is centre + unit * target, in column `columns[t]` of a prediction.
struct OutcomeUnits {
  Indices columns;
  Vector centres;  // One for each column of a prediction.
  Vector units;    // One for each target.
};

struct OutcomeFamily {
  LinkFunction link;
  // Whether the outcomes are measured, and so may be wild, or all but free of noise. If not, they
  // are shares of 1, whose evidence a normal likelihood overstates.
  bool measured;
  // The prior standard deviation of a kernel's log scales: of all inputs, and of the few
  // coordinates that the reduction chose.
  double input_spread;
  double chosen_spread;
  // What is taken from the outcomes to leave targets of mean 0.
  Vector (*offsets)(const Sample& sample);
  OutcomeUnits (*units)(const Sample& sample);
  // The targets' means, from what terms add on the scale of the link function.
  Matrix (*means)(const Matrix& predictors, const OutcomeUnits& units);
};

// For the rows as they were given, before counts become rates.
const OutcomeFamily& FamilyOf(const Schema& schema);

// The sample of counts as one of rates, with the frame in which passes over RatesOf see them.
Sample RatesOf(const Sample& counts);

}  // namespace lsgdr::predictor
