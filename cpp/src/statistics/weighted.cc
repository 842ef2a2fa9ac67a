#include "statistics/weighted.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/kernels.h"
#include "linalg/shared.h"

namespace lsgdr {
namespace {

// With more columns, it pays to transpose one side for the usual product.
constexpr Index kMostDottedColumns = 128;

Matrix WeightedDots(ConstMatrixView a, const Vector& weights, const Eigen::Ref<const Matrix>& b,
                    bool lower_only) {
  Matrix dots = Matrix::Zero(a.cols, b.cols());
  const auto add = [&](Index first, Index count) {
    kernels::Active().add_weighted_dots({a.rows, count, b.cols(), a.data + first * a.col_stride,
                                         a.col_stride, weights.data(), b.data(), b.outerStride(),
                                         dots.data() + first, a.cols, lower_only});
  };
  // A triangle is not shared.
  const Index cost = lower_only ? 0 : a.rows * a.cols * std::max(b.cols(), kLightEffort);
  ShareRanges(a.cols, kernels::kPadding, cost, add);
  if (lower_only) Symmetrise(dots);
  return dots;
}

}  // namespace

Moments WeightedMoments(const Eigen::Ref<const Vector>& values, const Vector& shares) {
  const double mean = values(0) + ((values.array() - values(0)) * shares.array()).sum();
  const double reach = std::max((values.array() - mean).abs().maxCoeff(), 1e-305);
  return {
      mean,
      reach * std::sqrt((((values.array() - mean) * (1 / reach)).square() * shares.array()).sum())};
}

Matrix WeightedGram(const Eigen::Ref<const Matrix>& a, const Vector& weights) {
  if (a.cols() <= kMostDottedColumns) return WeightedDots(ViewOf(a), weights, a, true);
  // Blocks of rows, so that the scaled copy stays in cache.
  constexpr Index kBlock = 128;
  const Vector roots = weights.cwiseSqrt();
  Matrix gram = Matrix::Zero(a.cols(), a.cols());
  Matrix scaled;
  for (Index first = 0; first < a.rows(); first += kBlock) {
    const Index count = std::min(kBlock, a.rows() - first);
    scaled = roots.segment(first, count).asDiagonal() * a.middleRows(first, count);
    AddLowerGram(gram, scaled.transpose());
  }
  Symmetrise(gram);
  return gram;
}

Matrix WeightedProduct(const Operand& a, const Vector& weights, const Eigen::Ref<const Matrix>& b) {
  if (a.row_stride == 1 && a.cols * b.cols() <= kMostDottedColumns * kMostDottedColumns)
    return WeightedDots(a, weights, b, false);
  const Matrix scaled = weights.asDiagonal() * b;
  if (b.cols() < a.cols) return Multiply(scaled.transpose(), a).transpose();
  return Multiply(a.Transposed(), scaled);
}

Matrix Centred(Matrix columns, const Vector& weights) {
  const double total = weights.sum();
  for (auto column : columns.colwise()) column.array() -= column.dot(weights) / total;
  return columns;
}

Matrix Decorrelated(Matrix columns, const Vector& weights, double tolerance) {
  columns = Centred(std::move(columns), weights);
  return Multiply(columns, Whitener(WeightedGram(columns, weights) / weights.sum(), tolerance));
}

Matrix MeanSquare(const Matrix& values, const Vector& weights) {
  const Matrix scaled = (weights / weights.sum()).cwiseSqrt().asDiagonal() * values;
  return Gram(scaled.transpose());
}

Spectrum MainComponents(const Matrix& centred, const Vector& weights) {
  Spectrum spectrum(MeanSquare(centred, weights));
  const Index kept =
      std::max<Index>(1, (spectrum.values.array() > 1e-3 * spectrum.values(0) + 1e-14).count());
  spectrum.values = spectrum.values.head(kept).cwiseMax(1e-14).eval();
  spectrum.vectors = spectrum.vectors.leftCols(kept).eval();
  return spectrum;
}

}  // namespace lsgdr
