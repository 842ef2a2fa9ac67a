// Factorisations of symmetric matrices. All read the lower triangle only.
#pragma once

#include "linalg/dense.h"

namespace lsgdr {

// a = Q T Q' with T tridiagonal. Throws Error if `a` is not finite.
class Tridiagonal {
 public:
  explicit Tridiagonal(const Operand& a);

  // Row l * m + j of the result is (a + lambdas(l) I)^-1 times row j of `sides`, which has m rows.
  // `a` must be positive semi-definite. Each lambda costs far less than a Cholesky factor.
  Matrix RidgePath(const Operand& sides, const Vector& lambdas) const;
  // Its three steps: times Q, the path for T, and times Q'. Products of rows are the same in either
  // basis, so the last step can often be spared.
  Matrix Rotated(const Operand& rows, bool back = false) const;
  Matrix RotatedPath(const Matrix& rotated, const Vector& lambdas) const;
  // The trace of a (a + lambda I)^-1 for each lambda.
  Vector Freedoms(const Vector& lambdas) const;

 private:
  friend struct Spectrum;

  void Reflect(Matrix& padded, bool transposed) const;

  Index size_;
  double scale_ = 0;  // The factors are those of a / scale_.
  Matrix reflectors_;
  Vector diagonal_;
  Vector off_diagonal_;
};

struct Spectrum {
  Spectrum() = default;
  explicit Spectrum(const Operand& symmetric);

  Vector values;   // Decreasing.
  Matrix vectors;  // Orthonormal columns.
};

// W with W' a W = I, over the eigenvalues above `tolerance` times the largest: one column each.
Matrix Whitener(const Operand& a, double tolerance = 1e-10);

// Orthonormal columns whose leading ones span the leading columns of `a`. Dependent columns
// become zero.
Matrix Orthonormalise(Matrix a);

// a + ridge I = L L'.
class Cholesky {
 public:
  explicit Cholesky(const Operand& a, double ridge = 0);

  // False if the matrix was not positive definite. The other members then throw Error.
  bool ok() const { return ok_; }
  const Matrix& factor() const;
  double LogDeterminant() const;
  // (L L')^-1 b.
  Matrix Solve(const Operand& b) const;
  // rows L'^-1, whose Gram matrix is rows (L L')^-1 rows'.
  Matrix Whiten(Matrix rows) const;
  Matrix Inverse() const;

 private:
  Matrix factor_;
  bool ok_ = false;
};

}  // namespace lsgdr
