// Fits a term to the sample by ridge regression on Nystrom features, with its leave-one-out
// predictions.
#pragma once

#include "linalg/symmetric.h"
#include "predictor/problem.h"
#include "predictor/term.h"
#include "predictor/tuning.h"

namespace lsgdr::predictor {

inline constexpr Index kMostAutoCentres = 1024;

struct FittedTerm {
  Term term;
  // Lower triangular. It maps the term's features to ones whose weights have a standard normal
  // prior, and `white_weights` are those weights.
  Matrix whitener;
  Matrix white_weights;
  Vector penalties;  // For each target.
  Matrix held_out;   // The predictions for the checked rows, each from the other rows.
};

FittedTerm FitTerm(const Problem& problem, const Coordinates& coordinates, const Tuning& tuning);

// A factor of gram + ridge I, with the ridge raised as far as rounding makes necessary.
Cholesky FactorSafely(const Matrix& gram, double ridge);

}  // namespace lsgdr::predictor
