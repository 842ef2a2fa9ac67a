// The marginal likelihood of a Gaussian process, summed over small batches of rows that are taken
// to be independent. The noise has variance 1, and the targets' scales are maximised out.
#pragma once

#include <vector>

#include "predictor/kernel.h"
#include "predictor/problem.h"

namespace lsgdr::predictor {

// A point holds the logarithms of the scales (one, or one a coordinate), and then of these
// variances. The kernel's amplitudes come first.
enum Variance : char { kLinearVariance = kGaussian + 1, kNuisanceVariance, kVariances };

// Each matrix has a row for each observation.
struct Batch {
  Matrix warped;
  Matrix linear;  // The covariance of the constant and linear terms, at variance 1.
  Matrix targets;
  // If not empty, the covariance of further noise: the groups' own levels, or gradients' errors.
  Matrix nuisance = {};
  // If not empty, the coordinate by which each observation is a derivative, or -1 for a value.
  Indices axes = {};
  Distance distance = Distance::kEuclidean;
};

// The logarithm of the amplitude of a kernel that is left out.
inline constexpr double kAbsent = -64;

Amplitudes AmplitudesAt(const Vector& point);

// The covariance of values and derivatives at `points`, which are the coordinates times `scales`.
// `squared` holds their distances, and `order` is as in ToKernel.
Matrix JointCovariance(const Matrix& points, const Vector& scales, const Indices& axes,
                       const Matrix& squared, const Amplitudes& amplitudes, int order = 0);

class Likelihood {
 public:
  // The arguments must outlive this.
  Likelihood(const Problem& problem, const std::vector<Batch>& batches, const Vector& point);

  // Minus the log-likelihood. Infinite where the covariance cannot be factorised.
  double value() const { return value_; }

  struct Derivatives {
    Vector gradient;
    // The average of the observed and expected information, as in REML,
    // which costs no more than the gradient does.
    Matrix information;
  };
  Derivatives Differentiate() const;

 private:
  struct Factored {
    Matrix points;   // The scaled coordinates.
    Matrix squared;  // Their distances.
    Matrix factor;   // Cholesky's, or empty.
    Matrix solved;   // The inverse of the covariance times the targets.
  };
  struct Share;

  Factored Factor(const Batch& batch) const;
  Share ShareOf(const Batch& batch, const Factored& factored) const;

  const Problem& problem_;
  const std::vector<Batch>& batches_;
  Index free_scales_;
  Vector scales_;  // One a coordinate.
  Amplitudes amplitudes_;
  double linear_;
  double nuisance_;
  std::vector<Factored> factored_;
  Vector precisions_;  // Of each target.
  double value_;
};

}  // namespace lsgdr::predictor
