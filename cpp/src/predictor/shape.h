// The shape of one target's scaled error: a kernel density of the held-out errors of rows with
// similar covariates, drawn towards one law for all rows. So skew and modes can change with x.
#pragma once

#include "predictor/error_law.h"
#include "predictor/spread.h"

namespace lsgdr::predictor {

class Shape {
 public:
  Shape(const Archive& archive, Index covariates);

  // It allocates nothing.
  ErrorLaw At(const Covariates& ranks) const;

 private:
  Grid common_;
  // The rest is empty unless the shape was found to change.
  Indices covariates_;
  Vector rates_;   // Distances are between the ranks times these.
  Matrix points_;  // A row for each held-out error.
  Vector weights_;
  Indices knots_;
  double width_ = 0;
  double common_weight_ = 0;
};

// From the checked rows' scaled errors, and the ranks of their covariates in rows.
Archive FitShape(const Problem& problem, const Vector& errors, const Matrix& ranks);

}  // namespace lsgdr::predictor
