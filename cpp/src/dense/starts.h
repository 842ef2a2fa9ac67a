// Responses whose regressions on x are first guesses at dense directions.
#pragma once

#include "dense/propagation.h"

namespace lsgdr::dense {

struct Start {
  Matrix working;
  Indices singles;
  double gain = 0;               // On the scale of a chi-squared statistic.
  const char* name = "squares";  // For the trace.
};

// The combinations of `responses` that x predicts linearly, the best first: one, and up to `most`
// if they are clear.
Start LinearStart(const Shrinkage& shrinkage, const Matrix& responses, Index most);

// For one more direction than `fit` has, which may be none: one that acts linearly on what is left
// of y, one that acts through its square, and one input. The most promising comes first.
std::vector<Start> NextStarts(const Propagation& propagation, const Fit& fit);

}  // namespace lsgdr::dense
