// Tunes ridge regression by generalised cross-validation, on the features' principal components.
#pragma once

#include "linalg/dense.h"

namespace lsgdr {

struct Gcv {
  struct Choice {
    double penalty;
    double error;  // As a share of `total`.
  };
  // The components have the sums of squares `variances` and these `products` with a response, whose
  // own sum of squares is `total`.
  Choice Choose(const Vector& variances, const Vector& products, double total) const;
  // From each penalty's degrees of freedom, and the share of the total that it explains.
  Choice Best(const Vector& freedoms, const Vector& explained) const;

  Vector penalties;  // Decreasing.
  double rows;
  // Each degree of freedom counts as this many. With 1, a fit that interpolates now and then wins.
  double freedom_factor;
  double fixed_freedom;  // What was fitted before, such as a mean.
  // The share of the rows that the degrees of freedom must leave, but for the first penalty.
  double least_spare;
};

}  // namespace lsgdr
