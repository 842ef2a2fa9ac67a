// Bayesian ridge regression on the principal components, with its held-out predictions: each row's
// from the other rows, or from the other groups if the rows have groups.
// A few single inputs may also get loadings that are not shrunk.
#pragma once

#include <vector>

#include "dense/components.h"
#include "dense/prior_grid.h"

namespace lsgdr::dense {

// For one response.
struct Regression {
  Vector held_out;      // Each row's prediction from the other rows, without the mean.
  Vector fitted;        // And from all rows.
  Vector coefficients;  // Of the scores.
  Vector kept;          // The share of each score's least-squares coefficient that is kept.
  Vector lost;          // The rest of it, for each band.
  Vector effects;       // Of the single inputs,
  Vector effect_variances;
  double noise = 1;  // Its variance.
  // Minus twice the log evidence, relative to the mean alone.
  double cost = 0;
  // The part of `cost` that the held-out errors do not show: the price of having learned.
  double complexity = 0;
};

class Shrinkage {
 public:
  // Keeps a reference to the components.
  explicit Shrinkage(const Components& components);

  const Components& components() const { return components_; }
  Index rows() const { return components_.scores.rows(); }

  // Regresses each centred column. `singles` are columns of single_values(), and those that are
  // not worth their cost are removed.
  std::vector<Regression> Fit(const Matrix& responses, Indices& singles) const;
  // What each single input adds to the cost.
  double SingleCost(Index responses) const;

  // The numbers of leading components, about doubling, that HeldOutProjection takes.
  Indices Widths() const;
  // The projection on the leading components, without each row's own part in its value.
  Matrix HeldOutProjection(const Matrix& columns, Index width) const;

 private:
  struct Columns;

  Regression Solve(const Columns& columns, const Vector& lost) const;
  Regression ByEvidence(const Columns& columns) const;
  Regression ByHeldOutGroups(const Columns& columns) const;
  Vector HeldOutErrors(const Columns& columns, const Regression& regression) const;
  void Predict(const Columns& columns, Regression& regression) const;

  const Components& components_;
  PriorGrid grid_;
  Matrix leverages_;             // Of each row in each band.
  std::vector<Indices> groups_;  // The rows of each. Empty if each row stands alone.
};

}  // namespace lsgdr::dense
