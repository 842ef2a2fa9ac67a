// First guesses at the directions, by learning the metric of the smoother's kernel.
#pragma once

#include <vector>

#include "adaptive/problem.h"

namespace lsgdr::adaptive {

struct Start {
  const char* name = "";  // For the trace.
  Indices inputs;
  // Uncorrelated, of unit variance and the most useful first. Other inputs' rows are zero.
  Matrix directions;
  bool tested = false;  // A test found it, so it is tried even if the smoother sees nothing in it.
  Index needed = 0;     // So many of its inputs were selected by an earlier fit.
};

// One from all inputs' moments, one from a full metric and, if few inputs stand out, one from
// those. With groups or covariates, also one from the moments of what they leave.
std::vector<Start> FindStarts(const Problem& problem);

// From local linear fits, which see oscillations that wide kernels smooth away. Empty where they
// would cost too much or have too few rows.
std::vector<Start> LocalStarts(const Problem& problem);

// With k directions: that of least squares on the trusted rows, and then the first of `others`.
Start LineStart(const Problem& problem, const Matrix& others, Index k);

// The smoother's score on the start's directions, with a charge for their loadings.
double QuickScore(const Problem& problem, const Start& start);

// Minus twice the log prior probability of the inputs that these columns belong to.
double SupportCost(const Problem& problem, const Indices& columns);

}  // namespace lsgdr::adaptive
