#include "linalg/dense.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numeric>
#include <utility>

#include "kernels/kernels.h"
#include "linalg/interrupt.h"
#include "linalg/large.h"
#include "linalg/shared.h"

namespace lsgdr {
namespace {

// In multiplications.
constexpr Index kPartWork = Index{1} << 29;
constexpr Index kLeastCheckedWork = Index{1} << 20;
// A thinner product is no quicker, since it waits for memory.
constexpr Index kThinnest = 8;
// Threads share a product by whole tiles of the kernel's, and a triangle by several panels each.
constexpr Index kSharedStep = 24;
constexpr Index kPanelsForEachThread = 3;

void RunInParts(const kernels::Product& whole) {
  const Index size = whole.m * whole.n;
  const bool large = size * whole.k > kLeastCheckedWork;
  // Parts of the depth that are whole strips of the kernel's give the bits of one product.
  const Index depth =
      large ? (1 + kPartWork / size / kernels::kStripDepth) * kernels::kStripDepth : whole.k;
  for (Index p = 0; p < whole.k; p += depth) {
    if (large) Interruptible::Check();
    kernels::Product part = whole;
    part.k = std::min(depth, whole.k - p);
    part.a.data += p * whole.a.col_stride;
    part.b.data += p * whole.b.row_stride;
    part.accumulate = whole.accumulate || p > 0;
    kernels::Active().multiply(part);
  }
}

void RunProduct(Output& out, ConstMatrixView a, ConstMatrixView b, double scale, bool accumulate,
                bool lower_only = false) {
  assert(a.cols == b.rows && out.rows() == a.rows && out.cols() == b.cols);
  if (a.cols == 0 && !accumulate) out.setZero();
  if (out.size() == 0 || a.cols == 0) return;
  const auto block = [&](Index row, Index rows, Index column, Index columns) {
    RunInParts({rows,
                columns,
                a.cols,
                {&a(row, 0), a.row_stride, a.col_stride},
                {&b(0, column), b.row_stride, b.col_stride},
                &out(row, column),
                out.outerStride(),
                scale,
                accumulate,
                lower_only});
  };
  const Index cost = std::max(a.rows, kThinnest) * std::max(b.cols, kThinnest) * a.cols;
  if (lower_only) {
    const auto panel = [&](Index first, Index count) {
      block(first, a.rows - first, first, count);
    };
    ShareRanges(b.cols, kSharedStep, cost / 2, panel, kPanelsForEachThread);
  } else if (a.rows >= b.cols) {
    ShareRanges(a.rows, kSharedStep, cost,
                [&](Index first, Index count) { block(first, count, 0, b.cols); });
  } else {
    ShareRanges(b.cols, kSharedStep, cost,
                [&](Index first, Index count) { block(0, a.rows, first, count); });
  }
}

Vector SquaredRowNorms(ConstMatrixView a, double scale) {
  Vector norms = Vector::Zero(a.rows);
  for (Index j = 0; j < a.cols; ++j) {
    for (Index i = 0; i < a.rows; ++i) norms(i) += a(i, j) * a(i, j);
  }
  return scale * norms;
}

// function(scale * squared distance), through |a|^2 + |b|^2 - 2 a.b.
Matrix MapDistances(const Operand& a, const Operand& b, double scale,
                    void (*function)(const kernels::OuterSum&)) {
  Matrix out = Multiply(a, b.Transposed());
  const Vector a_norms = SquaredRowNorms(a, scale);
  const Vector b_norms = SquaredRowNorms(b, scale);
  function({out.rows(), out.cols(), out.data(), out.rows(), -2 * scale, a_norms.data(),
            b_norms.data(), out.data(), out.rows()});
  return out;
}

}  // namespace

Matrix Multiply(const Operand& a, const Operand& b) {
  Matrix out(a.rows, b.cols);
  MultiplyInto(out, a, b);
  return out;
}

void MultiplyInto(Output out, const Operand& a, const Operand& b, double scale) {
  RunProduct(out, a, b, scale, false);
}

void AddProduct(Output out, const Operand& a, const Operand& b, double scale) {
  RunProduct(out, a, b, scale, true);
}

Matrix Gram(const Operand& a) {
  Matrix out = Matrix::Zero(a.rows, a.rows);
  AddLowerGram(out, a);
  Symmetrise(out);
  return out;
}

void AddLowerGram(Output out, const Operand& a) {
  RunProduct(out, a, a.Transposed(), 1, true, true);
}

void Symmetrise(Output lower) {
  for (Index j = 1; j < lower.cols(); ++j) {
    for (Index i = 0; i < j; ++i) lower(i, j) = lower(j, i);
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the view is written through.
void ExpInPlace(Output values, double scale) { ExpInto(values, values, scale); }

void ExpInto(Output out, const Eigen::Ref<const Matrix>& in, double scale) {
  assert(out.rows() == in.rows() && out.cols() == in.cols());
  const bool flat = in.outerStride() == in.rows() && out.outerStride() == in.rows();
  kernels::Active().exponential({flat ? in.size() : in.rows(), flat ? 1 : in.cols(), in.data(),
                                 in.outerStride(), scale, nullptr, nullptr, out.data(),
                                 out.outerStride()});
}

void KernelProductInto(Matrix& out, const Matrix& a, const Matrix& b) {
  assert(a.rows() == b.rows() && a.cols() == b.cols());
  out.resize(a.rows(), a.cols());
  kernels::Active().floored_product(a.size(), a.data(), b.data(), out.data());
}

Matrix SquaredDistances(const Operand& a, const Operand& b) {
  return MapDistances(a, b, 1, kernels::Active().positive_part);
}

Matrix GaussianKernel(const Operand& a, const Operand& b, double sigma) {
  return MapDistances(a, b, -0.5 / (sigma * sigma), kernels::Active().exponential);
}

Indices Range(Index count, Index first) {
  Indices range(count);
  std::iota(range.begin(), range.end(), first);
  return range;
}

Matrix TakeRows(const Operand& matrix, const Indices& rows) {
  Matrix taken = LargeMatrix(static_cast<Index>(rows.size()), matrix.cols);
  ShareColumns(taken.rows(), taken.cols(), kLightEffort, [&](Index j) {
    for (Index i = 0; i < taken.rows(); ++i) taken(i, j) = matrix(rows[i], j);
  });
  return taken;
}

Matrix TakeColumns(const Operand& matrix, const Indices& columns) {
  Matrix taken = LargeMatrix(matrix.rows, static_cast<Index>(columns.size()));
  ShareColumns(taken.rows(), taken.cols(), kLightEffort, [&](Index j) {
    for (Index i = 0; i < taken.rows(); ++i) taken(i, j) = matrix(i, columns[j]);
  });
  return taken;
}

double Median(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<Index>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  if (values.size() % 2 == 1) return *middle;
  return (*middle + *std::max_element(values.begin(), middle)) / 2;
}

double MedianDistance(const Operand& points) {
  const Index count = std::min<Index>(points.rows, 256);
  Indices rows(count);
  for (Index i = 0; i < count; ++i) rows[i] = (2 * i + 1) * points.rows / (2 * count);
  const Matrix taken = TakeRows(points, rows);
  // Differences, not SquaredDistances, so that equal rows give exactly zero.
  std::vector<double> distances;
  distances.reserve(count * count / 2);
  Vector squares(count);
  for (Index i = 1; i < count; ++i) {
    squares.head(i).setZero();
    for (Index j = 0; j < taken.cols(); ++j) {
      squares.head(i).array() += (taken.col(j).head(i).array() - taken(i, j)).square();
    }
    for (const double square : squares.head(i)) {
      if (square > 0) distances.push_back(std::sqrt(square));
    }
  }
  return distances.empty() ? 1.0 : Median(std::move(distances));
}

}  // namespace lsgdr
