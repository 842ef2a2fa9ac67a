// The one rule that tunes penalties: MacKay's fixed point for the evidence.
#pragma once

#include <utility>
#include <vector>

#include "linalg/dense.h"

namespace lsgdr {

// The prior variances of some coefficients: a base value times a factor from each of several
// partitions, such as one for the coefficient's input and one for its kind.
class PriorVariances {
 public:
  static constexpr Index kNoLevel = -1;

  PriorVariances() = default;
  explicit PriorVariances(Vector base) : values_(std::move(base)) {}

  // `levels` has an entry for each coefficient. A factor is drawn towards 1 as if by `freedom` more
  // coefficients. Its prior is a beta prime law, as in the horseshoe, so it may still go far either
  // way.
  void AddPartition(Indices levels, double freedom);

  const Vector& values() const { return values_; }
  // One step, from the coefficients and the degrees of freedom that each of them uses. It rests on
  // a quadratic view of the likelihood, so no factor changes by more than `reach` times.
  void Retune(const Vector& coefficients, const Vector& freedoms, double reach = 20);
  // For coefficients that were multiplied by `factor`.
  void Rescale(double factor) { values_ *= factor * factor; }

 private:
  struct Partition {
    Indices levels;
    double freedom;
    Vector factors;
  };

  Vector values_;
  std::vector<Partition> partitions_;
};

}  // namespace lsgdr
