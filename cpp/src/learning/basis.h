// Functions of the projection z, in groups from the stiffest to the most supple: a constant, z,
// its products, wide Gaussian bumps and narrow ones. Each group gets its own penalty.
#pragma once

#include <array>
#include <cstdint>

#include "archive/archive.h"

namespace lsgdr {

using Input = Eigen::Ref<const Matrix>;

struct BumpShape {
  // The bumps are round in z times this k x k matrix, or in z if it is empty.
  Matrix metric = {};
  double density = 1;  // Their number, over the usual one for so many rows.
};

class Basis {
 public:
  static constexpr Index kGroups = 5;

  Basis() = default;
  // Spreads the bumps over the rows of z, which is whitened.
  Basis(const Matrix& z, const Vector& weights, Index most_bumps, std::uint64_t seed,
        const BumpShape& shape = {});
  explicit Basis(const Archive& archive);
  Archive ToArchive() const;

  Index dimension() const { return centres_.cols(); }
  Index size() const { return Start(kGroups); }
  // The first column of a group.
  Index Start(Index group) const;

  // A row for each row of z.
  Matrix Features(const Input& z) const;
  void FeaturesInto(Output features, const Input& z) const;
  // Likewise with room for z times the metric, so that it allocates nothing.
  void FeaturesInto(Output features, const Input& z, Output points) const;
  // The derivatives of features * coefficients, which has r columns. Those with respect to column
  // a of z are columns a r to a r + r - 1.
  Matrix Slopes(const Input& z, const Input& features, const Matrix& coefficients) const;

 private:
  Index products() const;

  Matrix metric_;
  Matrix centres_;  // In z times the metric. The wide bumps come first.
  Vector precisions_;
  Index wide_ = 0;
};

}  // namespace lsgdr
