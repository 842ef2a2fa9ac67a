// The scale of one target's error. Its logarithm is a sum of piecewise linear functions of a few
// covariates: the doubt about the fitted function, the mean, the directions and some inputs.
#pragma once

#include "archive/archive.h"
#include "predictor/problem.h"

namespace lsgdr::predictor {

// The places of the first covariates.
enum Covariate : char { kDoubtCovariate, kMeanCovariate, kOwnCovariates };
inline constexpr Index kMostCovariates = 38;
using Covariates = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMostCovariates>;

class Spread {
 public:
  Spread(const Archive& archive, Index covariates);

  // Each function is level beyond the data, where only the doubt goes on to widen the scale. The
  // covariates become their ranks, from 0 to the number of pieces.
  double ScaleAndRank(Covariates& covariates) const;

 private:
  Matrix knots_;  // A column for each covariate.
  Matrix rises_;  // From each knot to the next.
  double intercept_;
  double usual_doubt_;
  double far_variance_;  // For each unit of doubt beyond the usual.
};

struct FittedSpread {
  Archive archive;
  // For the checked rows.
  Vector held_out_scales;
  Matrix ranks;
};

// From the checked rows' held-out errors, and their covariates in rows.
FittedSpread FitSpread(const Problem& problem, const Vector& errors, const Matrix& covariates);

}  // namespace lsgdr::predictor
