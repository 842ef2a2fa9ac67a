#include "gradient_learning/preconditioner.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/symmetric.h"

namespace lsgdr::gradient_learning {
namespace {

constexpr Index kGramRows = 128;

// As many as can be decomposed for the price of a few iterations.
Index CountLeading(const Design& design) {
  const auto affordable = static_cast<Index>(std::cbrt(static_cast<double>(design.Work()) / 4));
  return std::min(std::max<Index>(72, affordable), design.features.rows());
}

// The eigenvectors of the leading block of the features' weighted Gram matrix. Its eigenvalues are
// followed by the rest of the diagonal.
Spectrum WeighFeatures(const Design& design, const Vector& weights) {
  const Matrix& features = design.features;
  const Index leading = CountLeading(design);
  const Index rest = features.rows() - leading;
  Matrix gram = Matrix::Zero(leading, leading);
  Vector diagonal = Vector::Zero(features.rows());
  for (Index first = 0; first < weights.size(); first += kGramRows) {
    const Index count = std::min(kGramRows, weights.size() - first);
    AddLowerGram(gram, features.block(0, first, leading, count) *
                           weights.segment(first, count).cwiseSqrt().eval().asDiagonal());
  }
  for (Index j = 0; j < weights.size(); ++j) {
    diagonal.tail(rest) += weights(j) * features.col(j).tail(rest).cwiseAbs2();
  }
  Spectrum spectrum(gram);
  diagonal.head(leading) = spectrum.values.cwiseMax(0);
  spectrum.values = std::move(diagonal);
  return spectrum;
}

}  // namespace

Preconditioner::Preconditioner(const Objective& objective, const Objective::Point& point) {
  const Design& design = objective.design();
  // The rows are in random order, so the first of long data stand for all.
  const Index rows = std::min(std::max<Index>(8192, design.rows() / 10), design.rows());
  const double scale = static_cast<double>(design.rows()) / static_cast<double>(rows);
  const auto curvature = point.curvature.leftCols(rows);
  Matrix diagonal = design.ZeroUnknown();
  Spectrum spectrum = WeighFeatures(design, scale * curvature.colwise().sum());
  diagonal.row(0) = spectrum.values;
  value_axes_ = std::move(spectrum.vectors);
  if (design.dimensions() > 0) {
    const auto distances = design.pairs.squared_distances().leftCols(rows);
    spectrum = WeighFeatures(design, scale * curvature.cwiseProduct(distances).colwise().sum());
    MultiplyInto(diagonal.bottomRows(design.dimensions()), design.axis_shares,
                 spectrum.values.transpose());
    gradient_axes_ = std::move(spectrum.vectors);
  }
  inverse_diagonal_ = (diagonal.colwise() + objective.penalties()).cwiseInverse();
}

Matrix Preconditioner::Solve(const Matrix& residual) const {
  Matrix solution = residual.cwiseProduct(inverse_diagonal_);
  const auto solve_leading = [&](Index first, Index count, const Matrix& axes) {
    const Index leading = axes.rows();
    Matrix turned = Multiply(residual.block(first, 0, count, leading), axes);
    turned.array() *= inverse_diagonal_.block(first, 0, count, leading).array();
    MultiplyInto(solution.block(first, 0, count, leading), turned, axes.transpose());
  };
  solve_leading(0, 1, value_axes_);
  if (residual.rows() > 1) solve_leading(1, residual.rows() - 1, gradient_axes_);
  return solution;
}

}  // namespace lsgdr::gradient_learning
