// The marginal likelihood of a Gaussian process, summed over small groups of rows that are taken
// to be independent. The noise has variance 1, and the targets' scales are maximised out.
#pragma once

#include <vector>

#include "predictor/problem.h"

namespace lsgdr::predictor {

// A point holds the logarithms of the scales (one, or one a coordinate), then of the kernel's three
// amplitudes, then of the variance of the linear term.
inline constexpr Index kVariances = 4;

struct Group {
  Matrix warped;  // Rows x coordinates.
  Matrix linear;  // The covariance of the constant and linear terms, at variance 1.
  Matrix targets;
};

class Likelihood {
 public:
  // The arguments must outlive this.
  Likelihood(const Problem& problem, const std::vector<Group>& groups, const Vector& point);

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
    Matrix points;  // The scaled coordinates.
    Matrix distances;
    Matrix decays;
    Matrix factor;  // Cholesky's, or empty.
    Matrix solved;  // The inverse of the covariance times the targets.
  };
  struct Share;

  Factored Factor(const Group& group) const;
  Share ShareOf(const Group& group, const Factored& factored) const;

  const Problem& problem_;
  const std::vector<Group>& groups_;
  Vector scales_;
  Eigen::Vector3d amplitudes_;
  double linear_;
  std::vector<Factored> factored_;
  Vector precisions_;  // Of each target.
  double value_;
};

}  // namespace lsgdr::predictor
