// A density for standardised residuals: a few Gaussians, and outliers that ignore the model.
#pragma once

#include "linalg/dense.h"

namespace lsgdr {

using Array = Eigen::ArrayXd;

struct Residuals {
  Array values;
  Array variances;  // Of the values. Averaging the log density over them keeps spikes away.
  Array outliers;   // The density of each if it is an outlier.
};

struct Mixture {
  // The rows' densities. `shares` receives the part that each Gaussian contributes.
  Array Densities(const Residuals& residuals, Matrix& shares) const;
  // Takes steps of the EM algorithm, and returns minus the log-likelihood.
  double Refit(const Residuals& residuals, const Vector& weights, int steps);
  // A mixture of `count` Gaussians to start from.
  Mixture Split(const Residuals& residuals, const Vector& weights, Index count) const;
  double Mean() const { return (chances * means).sum() / chances.sum(); }
  double Variance() const;
  // For its parameters, to add to twice the loss.
  double Charge() const;

  Array chances = Array::Constant(1, 0.99);  // What is left of 1 is the chance of an outlier.
  Array means = Array::Zero(1);
  Array variances = Array::Ones(1);
};

}  // namespace lsgdr
