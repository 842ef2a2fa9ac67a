// The sample as every term of a predictor sees it.
#pragma once

#include <cstdint>
#include <vector>

#include "predictor/family.h"
#include "target/target_type.h"

namespace lsgdr::predictor {

// Class indicators less `offsets`, or standardised numbers as they are.
Matrix EncodeTargets(const Rows& rows, const Vector& offsets);

// A row's errors when it is left out of a ridge regression, or with `groups` when its whole group
// is. The hat matrix is features' features diag(weights).
Matrix HeldOutErrors(const Matrix& features, const Vector& weights,
                     const std::vector<Indices>& groups, Matrix residuals);

struct Problem {
  // With `counts`, the sample holds their rates.
  Problem(const Sample& sample, Index centres, std::uint64_t seed, Context& context,
          const Sample* counts = nullptr);

  bool has_identity_link() const { return family.link == LinkFunction::kIdentity; }
  // The rows with y as its family sees it.
  const Sample& observed() const { return counts ? *counts : sample; }
  Matrix MeansFrom(const Matrix& predictors) const { return family.means(predictors, outcomes); }
  bool has_groups() const { return !groups.empty(); }
  // The number of targets that vary freely: shares sum to one.
  double free_targets() const {
    return static_cast<double>(targets.cols() - (family.measured ? 0 : 1));
  }
  // Whether the likelihood, which sees winsorised targets, can be trusted to set the penalty.
  bool trusts_likelihood() const { return !has_groups() && winsorised == targets; }
  // The mean of `gains` over the checked rows, less this many of its standard errors.
  double LowerBound(const Vector& gains, double errors) const;
  // How many times its groups multiply the variance of the mean of `values` over the checked rows.
  double DesignEffect(const Vector& values) const;
  // The mean squared error of these predictions for the checked rows.
  double Error(const Matrix& held_out) const;

  const Sample& sample;
  const Sample* counts;
  const TargetType& target;
  const OutcomeFamily& family;
  Index centres;  // As in the options.
  std::uint64_t seed;
  Context& context;

  // Whether y is expected to be a smooth function without noise.
  bool simulated = false;

  Vector offsets;
  OutcomeUnits outcomes;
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
