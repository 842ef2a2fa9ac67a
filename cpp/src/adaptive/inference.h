// The likelihood as a quadratic in the loadings of all columns, those left out too. Selection and
// the errors both start from it.
#pragma once

#include <functional>

#include "adaptive/polish.h"

namespace lsgdr::adaptive {

// What is known of all rows of long data.
struct AllRows {
  double ratio = 1;  // Their effective number over the sample's.
  // With groups: sums of the loadings' scores over independent sets of rows, a row for each set,
  // where x is first reduced by the link's features times `mimicked`.
  std::function<Matrix(const Matrix& mimicked)> group_scores = {};
};

// Column j's loadings are entries j k to j k + k - 1.
struct Inference {
  // For a candidate that was fitted to the sample, or else to `all`.
  Inference(const Problem& problem, const Candidate& candidate, const AllRows& all = {});

  Index dimension() const { return directions.cols(); }
  Indices Entries(const Indices& columns) const;
  // The best loadings on these columns.
  Matrix Loadings(const Indices& columns) const;
  // The variance of the score, from the independent units: the groups, or else the rows. A unit
  // that drew the fit towards itself counts as if it had been left out. `covariance` is the inverse
  // curvature of the loadings on the fitted `columns`.
  Matrix ScoreVariance(const Indices& columns, const Matrix& covariance) const;

  const Problem& problem;
  Indices fitted;     // The candidate's columns,
  Matrix directions;  // and its loadings.
  Matrix hessian;     // With a unit prior around them, which keeps collinear inputs in hand.
  Vector score;
  Vector side;  // The best loadings solve hessian loadings = side.
  // How many times the score's variance exceeds the hessian: as measured, and by the weights alone.
  double dispersion = 1;
  double weighting = 1;
  double units = 0;  // The effective number of independent ones.

 private:
  Matrix CorrectedGroupScores(const Indices& columns, const Matrix& covariance) const;

  double ratio_;
  bool summed_;          // Whether the candidate was fitted to all rows of long data.
  Matrix x_;             // Without what the link could mimic.
  Matrix information_;   // Of each weighted row, about z.
  Matrix gradients_;     // Likewise weighted.
  Matrix absorbed_;      // By the random effects.
  Matrix group_scores_;  // With groups or covariates: a row for each independent unit.
};

// The loadings' scores, summed over each group. `gradients` are those of the weighted rows in z.
Matrix GroupScores(const Matrix& x, const Matrix& gradients, const Indices& groups);

// The prior precision of one column's loadings. As in the fit, each of the columns has an equal
// share of the directions' lengths.
Matrix LoadingPrior(const Matrix& loadings, const Indices& columns);

Matrix Submatrix(const Matrix& matrix, const Indices& rows, const Indices& columns);

// What the loadings of more columns would be in a quadratic with this hessian and side, given the
// inverse of the hessian's `entries`.
struct Addition {
  Addition(const Matrix& hessian, const Vector& side, const Indices& entries, const Matrix& inverse,
           const Indices& added);

  Matrix overlap;  // The others' loadings would fall by this times `loadings`.
  Matrix covariance;
  Vector loadings;
};

}  // namespace lsgdr::adaptive
