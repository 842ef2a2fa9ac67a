// The link of some indices, fitted while they change.
#pragma once

#include <cstdint>

#include "learning/link.h"
#include "smooth/regression.h"

namespace lsgdr::curves {

class LinkFit {
 public:
  // The rows must outlive it. Their x is not used.
  LinkFit(const Rows& rows, Family family, std::uint64_t seed);

  // Spreads the bumps over z, which is standardised, and stays as near to the link so far as it
  // can.
  void Place(const Matrix& z);
  // A few steps for the coefficients, their penalties and the laws. `variances` are those of the
  // indices' own errors: without them the link would grow steeper to undo the indices' shrinkage.
  void Improve(const Matrix& z, const Vector& variances, bool settled = true);
  // Evaluates the link as it is at other indices.
  void MoveTo(const Matrix& z);

  const Link& link() const { return link_; }
  const Evaluation& at() const { return at_; }

 private:
  Matrix Curvatures() const { return rows_->weights.asDiagonal() * link_.Curvatures(at_); }

  const Rows* rows_;
  Family family_;
  std::uint64_t seed_;
  Link link_;
  PenalisedRegression regression_;
  Evaluation at_;
  Matrix latent_variances_;
};

}  // namespace lsgdr::curves
