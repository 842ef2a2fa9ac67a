// Fits a term to the sample by ridge regression, with its held-out predictions: exactly if every
// row is a centre, and otherwise on Nystrom features.
#pragma once

#include "linalg/symmetric.h"
#include "predictor/problem.h"
#include "predictor/term.h"
#include "predictor/tuning.h"

namespace lsgdr::predictor {

inline constexpr Index kMostAutoCentres = 1024;
// Up to this many rows, all as centres cost less than kMostAutoCentres of them do.
inline constexpr Index kMostExactRows = 1536;

struct FittedTerm {
  Term term;
  // The predictions for the checked rows, each from the rows outside its unit.
  Matrix held_out;
  Vector penalties = {};  // For each target.
  Indices centre_rows = {};
  // Empty if the term has seen all of the data. Otherwise it is lower triangular, and maps the
  // term's features to ones whose weights have a standard normal prior, and `white_weights` are
  // those weights.
  Matrix whitener = {};
  Matrix white_weights = {};
};

// The prior variances of a term's plain features' weights.
Vector PlainVariances(const Term& term, const Tuning& tuning);

// A term whose held-out error will stay well above `rival` is not given many centres.
FittedTerm FitTerm(const Problem& problem, const Coordinates& coordinates, const Tuning& tuning,
                   double rival = INFINITY);

// A factor of gram + ridge I, with the ridge raised as far as rounding makes necessary.
Cholesky FactorSafely(const Eigen::Ref<const Matrix>& gram, double ridge);

}  // namespace lsgdr::predictor
