// The sample as every term of a predictor sees it.
#pragma once

#include <cstdint>

#include "data/sample.h"
#include "target/target_type.h"

namespace lsgdr::predictor {

// Class indicators less `offsets`, or standardised numbers as they are.
Matrix EncodeTargets(const Rows& rows, const Vector& offsets);

struct Problem {
  Problem(const Sample& sample, Index centres, std::uint64_t seed, Context& context);

  bool has_classes() const { return sample.classes > 0; }
  // The number of targets that vary freely: class indicators sum to one.
  double free_targets() const;
  // Whether the likelihood of the winsorised targets can be trusted to set the penalty.
  bool has_plain_targets() const { return winsorised == targets; }
  // The mean of `gains` over the checked rows, less this many of its standard errors.
  double LowerBound(const Vector& gains, double errors) const;

  const Sample& sample;
  const TargetType& target;
  Index centres;  // As in the options.
  std::uint64_t seed;
  Context& context;

  Vector offsets;  // The classes' shares, or zeros.
  Matrix targets;
  // For tuning the kernel, which must not bend to one wild value or to one target without noise:
  // wild values are pulled in, and several numeric targets each get a little noise.
  Matrix winsorised;
  Vector emphasis;  // Above 1 for rare classes, which random choices of rows should favour.

  // The rows whose held-out predictions are worked out: all, unless there are many.
  Indices checked;
  Vector checked_shares;  // Their weights, which sum to 1.
  Matrix checked_targets;
};

}  // namespace lsgdr::predictor
