#include "learning/inverse_root.h"

#include "kernels/kernels.h"
#include "linalg/symmetric.h"
#include "linalg/triangular.h"
#include "runtime/require.h"

namespace lsgdr {

InverseRoot::InverseRoot(const Matrix& a, const Vector& ridges) {
  const Index size = a.rows();
  // A large matrix does better in blocks, which can also be interrupted.
  if (size > kernels::kStripDepth) {
    Matrix ridged = a;
    ridged.diagonal() += ridges;
    const Cholesky cholesky(ridged);
    upper = InvertLower(cholesky.factor()).transpose();
    log_determinant = cholesky.LogDeterminant();
    return;
  }
  Matrix stack = Matrix::Zero((2 * size / kernels::kPadding + 1) * kernels::kPadding, size);
  for (Index j = 0; j < size; ++j) {
    stack.col(j).segment(j, size - j) = a.col(j).tail(size - j);
    stack(j, j) += ridges(j);
    stack(size + j, j) = 1;
  }
  Require<Error>(kernels::Active().factor_and_invert(size, stack.data(), stack.rows()),
                 "A matrix to be factorised is not positive definite.");
  upper = stack.middleRows(size, size);
  log_determinant = 2 * stack.diagonal().array().log().sum();
}

Matrix InverseRoot::Whiten(const Operand& rows) const {
  const Index size = upper.rows();
  if (size > kernels::kStripDepth) return Multiply(rows, upper);
  Matrix white(rows.rows, size);
  kernels::Active().multiply_upper({rows.rows,
                                    size,
                                    size,
                                    {rows.data, rows.row_stride, rows.col_stride},
                                    {upper.data(), 1, size},
                                    white.data(),
                                    rows.rows,
                                    1,
                                    false,
                                    false});
  return white;
}

Vector InverseRoot::Solve(const Vector& side) const {
  Vector solved = Vector::Zero(side.size());
  for (Index j = 0; j < side.size(); ++j) {
    const auto axis = upper.col(j).head(j + 1);
    solved.head(j + 1) += axis.dot(side.head(j + 1)) * axis;
  }
  return solved;
}

Vector InverseRoot::Freedoms(const Vector& penalties) const {
  Vector variances = Vector::Zero(upper.rows());
  for (Index j = 0; j < upper.cols(); ++j)
    variances.head(j + 1) += upper.col(j).head(j + 1).cwiseAbs2();
  return 1 - penalties.array() * variances.array();
}

Vector InverseRoot::Variances(const Operand& rows) const {
  const Matrix white = Whiten(rows);
  Vector variances = Vector::Zero(white.rows());
  for (const auto column : white.colwise()) variances += column.cwiseAbs2();
  return variances;
}

}  // namespace lsgdr
