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
  // Minus the log-likelihood. `scores` receives the derivatives of each row's log density with
  // respect to the location and to the log of the scale.
  double Loss(const Residuals& residuals, const Vector& weights, Output scores) const;
  // Takes steps of the EM algorithm, and then does the same.
  double Refit(const Residuals& residuals, const Vector& weights, int steps, Matrix& scores);
  // A mixture of `count` Gaussians to start from, at most kernels::kMostGaussians.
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
