// Columns that the fit adjusts for. They get an additive term of their own, and no loading.
#pragma once

#include <vector>

#include "data/sample.h"
#include "lsgdr/adaptive.h"

namespace lsgdr::adaptive {

// Those of options.adjust_for that the frame has, ascending.
Indices AdjustedColumns(const AdaptiveOptions& options, const Frame& frame);

struct Covariates {
  Covariates() = default;
  // Takes these columns of x out of the sample, with any that they determine.
  Covariates(Sample& sample, Indices adjusted);

  bool empty() const { return columns.empty(); }
  // What weighted least squares on the term leaves of the values. With no covariates, all of them.
  Matrix Residuals(Matrix values) const;
  // Each row's, in that regression.
  Vector Leverages() const;

  Indices columns;  // Of x.
  // For each covariate: the line, and then the curves of a natural spline that are orthogonal to
  // it. The columns are centred, and scaled so that one prior variance suits all coefficients.
  Matrix design;
  std::vector<Indices> terms;  // Each covariate's columns of the design.
  Vector units;                // The slope of each one's line, in the caller's units.

 private:
  Vector shares_;  // Of the rows.
  Matrix basis_;   // Of the design, orthonormal under them.
};

}  // namespace lsgdr::adaptive
