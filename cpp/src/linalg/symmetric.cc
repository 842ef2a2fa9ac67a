#include "linalg/symmetric.h"

#include <algorithm>
#include <cmath>

#include "kernels/kernels.h"
#include "linalg/interrupt.h"
#include "linalg/large.h"
#include "linalg/shared.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

// Columns are eliminated a panel at a time, within blocks that make the most of each product.
// Blocks as deep as the kernel's strips give the bits of panels alone.
constexpr Index kCholeskyPanel = 8;
constexpr Index kCholeskyBlock = kernels::kStripDepth;

Index Padded(Index rows) {
  return (rows + kernels::kPadding - 1) / kernels::kPadding * kernels::kPadding;
}

// A small matrix is done before a look at the clock could pay.
kernels::Pause PauseFor(Index size) {
  return size > 200 ? Interruptible::Check : +[] {};
}

}  // namespace

Tridiagonal::Tridiagonal(const Operand& a)
    : size_(a.rows), reflectors_(Padded(size_), size_), diagonal_(size_), off_diagonal_(size_) {
  if (size_ == 0) return;
  for (Index j = 0; j < size_; ++j) {
    for (Index i = j; i < size_; ++i) reflectors_(i, j) = reflectors_(j, i) = a(i, j);
  }
  reflectors_.bottomRows(reflectors_.rows() - size_).setZero();
  Require<Error>(std::isfinite(reflectors_.sum()), "A matrix to be factorised is not finite.");
  scale_ = std::max(reflectors_.cwiseAbs().maxCoeff(), 1e-300);
  reflectors_ *= 1 / scale_;
  Vector work(3 * reflectors_.rows());
  kernels::Active().tridiagonalise(size_, reflectors_.data(), reflectors_.rows(), diagonal_.data(),
                                   off_diagonal_.data(), work.data(), PauseFor(size_));
}

void Tridiagonal::Reflect(Matrix& padded, bool transposed) const {
  kernels::Active().apply_reflectors(size_, reflectors_.data(), reflectors_.rows(), transposed,
                                     padded.data(), padded.rows(), PauseFor(size_));
}

Matrix Tridiagonal::Rotated(const Operand& rows, bool back) const {
  Matrix padded = Matrix::Zero(Padded(rows.rows), size_);
  padded.topRows(rows.rows) = ToEigen(rows);
  Reflect(padded, back);
  return padded.topRows(rows.rows);
}

Matrix Tridiagonal::RidgePath(const Operand& sides, const Vector& lambdas) const {
  return Rotated(RotatedPath(Rotated(sides), lambdas), true);
}

// The trace of the inverse is the derivative of the log determinant, and so of the pivots' logs.
Vector Tridiagonal::Freedoms(const Vector& lambdas) const {
  Eigen::ArrayXd inverses = Eigen::ArrayXd::Zero(lambdas.size());
  Eigen::ArrayXd slopes = inverses;
  Eigen::ArrayXd traces = inverses;
  for (Index i = 0; i < size_; ++i) {
    const double off = i > 0 ? scale_ * off_diagonal_(i - 1) : 0.0;
    slopes = 1 + (off * inverses).square() * slopes;
    inverses = (scale_ * diagonal_(i) + lambdas.array() - off * inverses * off)
                   .max(lambdas.array())
                   .inverse();
    traces += slopes * inverses;
  }
  return static_cast<double>(size_) - lambdas.array() * traces;
}

Matrix Tridiagonal::RotatedPath(const Matrix& rotated, const Vector& lambdas) const {
  const Index count = rotated.rows();
  const Index steps = lambdas.size();
  // T + lambda I = L D L' with L unit bidiagonal, for all lambdas and sides at once.
  Matrix path(count * steps, size_);
  Matrix inverse_pivots(steps, size_);
  for (Index i = 0; i < size_; ++i) {
    const double off = i > 0 ? scale_ * off_diagonal_(i - 1) : 0.0;
    for (Index l = 0; l < steps; ++l) {
      const double multiplier = i > 0 ? off * inverse_pivots(l, i - 1) : 0.0;
      // Exact pivots are at least lambda, and rounding must not take them below it.
      const double pivot = scale_ * diagonal_(i) + lambdas(l) - multiplier * off;
      inverse_pivots(l, i) = 1 / std::max(pivot, lambdas(l));
      double* now = &path(l * count, i);
      const double* before = i > 0 ? now - path.rows() : &rotated(0, i);
      for (Index j = 0; j < count; ++j) now[j] = rotated(j, i) - multiplier * before[j];
    }
  }
  for (Index i = size_ - 1; i >= 0; --i) {
    const double off = scale_ * off_diagonal_(i);
    for (Index l = 0; l < steps; ++l) {
      double* now = &path(l * count, i);
      const double* after = i + 1 < size_ ? now + path.rows() : &rotated(0, i);
      const double inverse = inverse_pivots(l, i);
      for (Index j = 0; j < count; ++j) now[j] = (now[j] - off * after[j]) * inverse;
    }
  }
  return path;
}

// Each strip of the eigenvectors' rows repeats the iteration on T, which is a small part of the
// work.
Spectrum::Spectrum(const Operand& symmetric)
    : values(symmetric.rows), vectors(symmetric.rows, symmetric.rows) {
  const Tridiagonal reduced(symmetric);
  const Index size = reduced.size_;
  ShareRanges(size, kernels::kPadding, size * size * size, [&](Index first, Index count) {
    Matrix strip = Matrix::Zero(Padded(count), size);
    strip.block(0, first, count, count).setIdentity();
    reduced.Reflect(strip, false);
    Vector diagonal = reduced.diagonal_;
    Vector off_diagonal = reduced.off_diagonal_;
    Require<Error>(kernels::Active().diagonalise(size, diagonal.data(), off_diagonal.data(),
                                                 strip.data(), strip.rows(), PauseFor(size)),
                   "An eigenvalue problem did not converge.");
    Indices order = Range(size);
    std::stable_sort(order.begin(), order.end(),
                     [&](Index a, Index b) { return diagonal(a) > diagonal(b); });
    for (Index j = 0; j < size; ++j) {
      if (first == 0) values(j) = reduced.scale_ * diagonal(order[j]);
      vectors.col(j).segment(first, count) = strip.col(order[j]).head(count);
    }
  });
}

Matrix Whitener(const Operand& a, double tolerance) {
  const Spectrum spectrum(a);
  Index rank = 0;
  while (rank < a.rows && spectrum.values(rank) > std::max(0.0, tolerance * spectrum.values(0))) {
    ++rank;
  }
  return spectrum.vectors.leftCols(rank) *
         spectrum.values.head(rank).cwiseSqrt().cwiseInverse().asDiagonal();
}

Matrix Orthonormalise(Matrix a) {
  for (Index j = 0; j < a.cols(); ++j) {
    PauseFor(a.rows())();
    const double before = a.col(j).norm();
    // Gram-Schmidt is accurate once it has been repeated.
    for (int repeat = 0; repeat < 2; ++repeat) {
      for (Index i = 0; i < j; ++i) a.col(j) -= a.col(i).dot(a.col(j)) * a.col(i);
    }
    const double after = a.col(j).norm();
    a.col(j) *= after > 1e-12 * before ? 1 / after : 0.0;
  }
  return a;
}

Cholesky::Cholesky(const Operand& a, double ridge) : factor_(LargeMatrix(a.rows, a.rows)) {
  const Index size = a.rows;
  for (Index j = 0; j < size; ++j) {
    factor_.col(j).head(j).setZero();
    for (Index i = j; i < size; ++i) factor_(i, j) = a(i, j);
  }
  factor_.diagonal().array() += ridge;
  // Takes the columns from `from` to before `first` out of the next `width`.
  const auto eliminate = [&](Index from, Index first, Index width) {
    AddProduct(factor_.block(first, first, size - first, width),
               factor_.block(first, from, size - first, first - from),
               factor_.block(first, from, width, first - from).transpose(), -1);
  };
  for (Index first = 0; first < size; first += kCholeskyPanel) {
    const Index width = std::min(kCholeskyPanel, size - first);
    if (first % kCholeskyBlock == 0) eliminate(0, first, std::min(kCholeskyBlock, size - first));
    eliminate(first - first % kCholeskyBlock, first, width);
    for (Index j = first; j < first + width; ++j) {
      auto column = factor_.col(j).tail(size - j);
      for (Index i = first; i < j; ++i) column -= factor_(j, i) * factor_.col(i).tail(size - j);
      if (!std::isfinite(column(0)) || column(0) <= 0) return;
      column *= 1 / std::sqrt(column(0));
      factor_.col(j).head(j).setZero();
    }
  }
  ok_ = true;
}

const Matrix& Cholesky::factor() const {
  Require<Error>(ok_, "A matrix to be factorised is not positive definite.");
  return factor_;
}

double Cholesky::LogDeterminant() const { return 2 * factor().diagonal().array().log().sum(); }

Matrix Cholesky::Solve(const Operand& b) const {
  const Matrix& lower = factor();
  const Index size = lower.rows();
  if (b.cols >= kCholeskyPanel) {
    // Many sides go side by side in the kernels' lanes.
    Matrix rows = Whiten(ToEigen(b.Transposed()));
    for (Index end = size; end > 0; end -= kCholeskyPanel) {
      const Index first = std::max<Index>(0, end - kCholeskyPanel);
      AddProduct(rows.middleCols(first, end - first), rows.rightCols(size - end),
                 lower.block(end, first, size - end, end - first), -1);
      for (Index j = end - 1; j >= first; --j) {
        for (Index i = j + 1; i < end; ++i) rows.col(j) -= lower(i, j) * rows.col(i);
        rows.col(j) *= 1 / lower(j, j);
      }
    }
    return rows.transpose();
  }
  Matrix solution = ToEigen(b);
  for (auto x : solution.colwise()) {
    for (Index j = 0; j < size; ++j) {
      x(j) /= lower(j, j);
      x.tail(size - j - 1) -= x(j) * lower.col(j).tail(size - j - 1);
    }
    for (Index j = size - 1; j >= 0; --j) {
      x(j) = (x(j) - lower.col(j).tail(size - j - 1).dot(x.tail(size - j - 1))) / lower(j, j);
    }
  }
  return solution;
}

Matrix Cholesky::Whiten(Matrix rows) const {
  const Matrix& lower = factor();
  const Index cost = rows.rows() * lower.size() / 2;
  ShareRanges(rows.rows(), kernels::kPadding, cost, [&](Index top, Index count) {
    auto strip = rows.middleRows(top, count);
    for (Index first = 0; first < lower.rows(); first += kCholeskyPanel) {
      const Index width = std::min(kCholeskyPanel, lower.rows() - first);
      AddProduct(strip.middleCols(first, width), strip.leftCols(first),
                 lower.block(first, 0, width, first).transpose(), -1);
      for (Index j = first; j < first + width; ++j) {
        for (Index i = first; i < j; ++i) strip.col(j) -= lower(j, i) * strip.col(i);
        strip.col(j) *= 1 / lower(j, j);
      }
    }
  });
  return rows;
}

Matrix Cholesky::Inverse() const {
  return Gram(Whiten(Matrix::Identity(factor_.rows(), factor_.rows())));
}

}  // namespace lsgdr
