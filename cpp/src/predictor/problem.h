// The sample as every term of a predictor sees it.
#pragma once

#include <cstdint>
#include <vector>

#include "data/sample.h"
#include "target/target_type.h"

namespace lsgdr::predictor {

// Class indicators less `offsets`, or standardised numbers as they are.
Matrix EncodeTargets(const Rows& rows, const Vector& offsets);

// A row's errors when it is left out of a ridge regression, or with `groups` when its whole group
// is. The hat matrix is features' features diag(weights).
Matrix HeldOutErrors(const Matrix& features, const Vector& weights,
                     const std::vector<Indices>& groups, Matrix residuals);

// The sample of counts as one of rates, with the frame in which passes over RatesOf see them.
Sample RatesOf(const Sample& counts);

// Kernels are fitted by least squares, to numbers, class indicators or rates. Their values are then
// carried to the scale of the family's link function, unless that is the identity.
struct Problem {
  Problem(const Sample& sample, Index centres, std::uint64_t seed, Context& context);

  bool has_classes() const { return sample.classes > 0; }
  bool has_identity_link() const { return !has_classes() && counts == nullptr; }
  // The rows with y as its family sees it.
  const Sample& observed() const { return counts ? *counts : sample; }
  // The targets' means, from what terms add on the scale of the link function.
  Matrix MeansFrom(const Matrix& predictors) const;
  bool has_groups() const { return !groups.empty(); }
  // The number of targets that vary freely: class indicators sum to one.
  double free_targets() const;
  // Whether the likelihood of the winsorised targets can be trusted to set the penalty.
  bool has_plain_targets() const { return winsorised == targets; }
  // The mean of `gains` over the checked rows, less this many of its standard errors.
  double LowerBound(const Vector& gains, double errors) const;
  // How many times its groups multiply the variance of the mean of `values` over the checked rows.
  double DesignEffect(const Vector& values) const;
  // The mean squared error of these predictions for the checked rows.
  double Error(const Matrix& held_out) const;

  const Sample& sample;
  const TargetType& target;
  Index centres;  // As in the options.
  std::uint64_t seed;
  Context& context;

  const Sample* counts = nullptr;  // If the sample holds their rates.
  // Whether y is expected to be a smooth function without noise.
  bool simulated = false;

  Vector offsets;  // The classes' shares, or zeros.
  Matrix targets;
  // For tuning the kernel, which must not bend to one wild value or to one target without noise:
  // wild values are pulled in, and several numeric targets each get a little noise.
  Matrix winsorised;
  Vector emphasis;  // Above 1 for rare classes, which random choices of rows should favour.

  // The columns that make up each of the user's inputs, such as the indicators of a category.
  std::vector<Indices> inputs;

  // The independent unit of each row: its group, or else the row itself.
  Indices unit;
  std::vector<Indices> groups;  // The rows of each, if there are groups.

  // The rows whose held-out predictions are worked out: all, unless there are many and no groups.
  Indices checked;
  Vector checked_shares;  // Their weights, which sum to 1.
  Matrix checked_targets;
};

}  // namespace lsgdr::predictor
