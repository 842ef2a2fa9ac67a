// Functions of the projection z, in groups from the stiffest to the most supple: a constant, z,
// its products, wide Gaussian bumps and narrow ones. Each group gets its own penalty.
#pragma once

#include <array>

#include "adaptive/problem.h"
#include "model/archive.h"

namespace lsgdr::adaptive {

class Basis {
 public:
  static constexpr Index kGroups = 5;

  Basis() = default;
  // Spreads the bumps over the rows of z, which is whitened.
  Basis(const Problem& problem, const Matrix& z);
  explicit Basis(const Archive& archive);
  Archive ToArchive() const;

  Index size() const { return Start(kGroups); }
  // The first column of a group.
  Index Start(Index group) const;

  // A row for each row of z.
  Matrix Features(const Matrix& z) const;
  // The derivatives of features * coefficients, which has r columns. Those with respect to column
  // a of z are columns a r to a r + r - 1.
  Matrix Slopes(const Matrix& z, const Matrix& features, const Matrix& coefficients) const;

 private:
  Index products() const;

  Matrix centres_;  // The wide bumps come first.
  Vector precisions_;
  Index wide_ = 0;
};

}  // namespace lsgdr::adaptive
