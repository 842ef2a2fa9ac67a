// How unsure the fitted function is at a point, as a variance in units of the noise's.
#pragma once

#include <optional>

#include "predictor/blend.h"
#include "predictor/mean.h"

namespace lsgdr::predictor {

// The posterior variance of the main kernel term given its centres, plus a leverage for the slopes,
// which goes on growing where the kernel has faded. A model stores no matrix for it: the centres'
// covariance is factorised as the model opens.
class Doubt {
 public:
  static Archive Plan(const Problem& problem, const Blend& blend);
  Doubt(const Archive& plan, const Mean& mean);

  // With the workspace and the limits of Mean::Write.
  void Write(ConstMatrixView x, double* workspace, double* out) const;
  // For the checked rows, each without the centres of its own unit.
  Vector HeldOut(const Problem& problem, const Blend& blend) const;

 private:
  double Total(ConstMatrixView x, Index column, double explained) const;

  double leverage_;  // At a typical row.
  std::optional<Term> term_;
  Matrix whitener_;  // Lower triangular.
  double prior_ = 0;
  double noise_ = 1;
};

}  // namespace lsgdr::predictor
