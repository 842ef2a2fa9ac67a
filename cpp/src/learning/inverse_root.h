// The inverse of a Cholesky factor in one sweep, which suits the small matrices of a link.
#pragma once

#include "linalg/dense.h"

namespace lsgdr {

struct InverseRoot {
  InverseRoot() = default;
  // Of a + diag(ridges), from a's lower triangle. Throws Error unless that is positive definite.
  InverseRoot(const Matrix& a, const Vector& ridges);

  // rows times `upper`, whose Gram matrix is rows inverse rows'.
  Matrix Whiten(const Operand& rows) const;
  // The diagonal of that Gram matrix.
  Vector Variances(const Operand& rows) const;
  // The inverse times a vector.
  Vector Solve(const Vector& side) const;
  // The degrees of freedom that each coefficient uses, if `a` is the rows' information about them
  // and these penalties were added to it.
  Vector Freedoms(const Vector& penalties) const;

  Matrix upper;  // The inverse is upper upper'.
  double log_determinant = 0;
};

}  // namespace lsgdr
