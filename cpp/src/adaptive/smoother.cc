#include "adaptive/smoother.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "learning/gcv.h"
#include "linalg/symmetric.h"
#include "selection/folds.h"

namespace lsgdr::adaptive {
namespace {

// Plain cross-validation is too eager to fit noise.
constexpr double kFreedomCost = 1.2;

// The centres whose kernels are not nearly combinations of others. In few dimensions they are few,
// which saves most of the work. The most distinct go first, as in a pivoted Cholesky factor, but by
// thresholds, so that rounding settles no ties.
Indices DistinctCentres(const Matrix& kernel) {
  const Index count = kernel.rows();
  Indices kept;
  Matrix factor(count, count);
  Vector left = Vector::Ones(count);
  for (const double least : {1e-1, 1e-2, 1e-3, 1e-4}) {
    for (Index j = 0; j < count; ++j) {
      if (left(j) < least) continue;
      const auto rank = static_cast<Index>(kept.size());
      auto column = factor.col(rank);
      column = kernel.col(j);
      AddProduct(column, factor.leftCols(rank), factor.row(j).head(rank).transpose(), -1);
      column /= std::sqrt(left(j));
      left -= column.cwiseAbs2();
      kept.push_back(j);
    }
  }
  return kept;
}

}  // namespace

Smoother::Smoother(const Problem& problem, Matrix points)
    : problem_(problem), points_(std::move(points)) {
  problem.context.Check();
  const Vector weights = problem.weights / problem.design_effect;
  const double rows = weights.sum();
  // The floor matters when most points differ by rounding alone.
  const double floor = 0.01 * points_.norm() / std::sqrt(points_.rows()) + 1e-100;
  unit_ = std::max(MedianDistance(TakeRows(points_, problem.centres)), floor);
  points_ /= unit_;
  centres_ = TakeRows(points_, problem.centres);
  const Matrix between = GaussianKernel(centres_, centres_, 1);
  const Indices distinct = DistinctCentres(between);
  centres_ = TakeRows(centres_, distinct);
  kernel_ = GaussianKernel(points_, centres_, 1);

  // The Nystrom features are the kernels times the inverse root of their matrix at the centres.
  // Whitening their Gram matrix instead would square the condition number.
  const Cholesky root(TakeColumns(TakeRows(between, distinct), distinct), 1e-7);
  const Matrix to_features = root.Whiten(Matrix::Identity(centres_.rows(), centres_.rows()));
  const Spectrum spectrum(WeightedGram(root.Whiten(Centred(kernel_, weights)), weights));
  const Vector variances = spectrum.values.cwiseMax(0);
  const Matrix to_components = Multiply(to_features, spectrum.vectors);
  Matrix products =
      Multiply(to_components.transpose(), WeightedProduct(kernel_, weights, problem.responses));

  const Index reach = std::min({variances.size() - 1, static_cast<Index>(rows / 11.9), Index{30}});
  const Vector damping = (variances.array() + variances(reach) + 1e-8 * rows).inverse();
  products = Multiply(products, Spectrum(WeightedGram(products, damping)).vectors);

  const double largest = variances(0) + 1e-12;
  const Gcv gcv{LogGrid(largest, 1e-8 * largest, 20), rows, kFreedomCost, 1, 0.2};
  Indices useful;
  for (Index c = 0; c < products.cols(); ++c) {
    const Gcv::Choice choice = gcv.Choose(variances, products.col(c), rows);
    products.col(c).array() /= (variances.array() + choice.penalty) * std::sqrt(choice.error);
    score_ += rows * std::log(std::min(choice.error, 1.0));
    if (c == 0 || choice.error < 1) useful.push_back(c);
  }
  coefficients_ = Multiply(to_components, TakeColumns(products, useful));
}

Matrix Smoother::Values(const Matrix& points) const {
  return Multiply(GaussianKernel(points / unit_, centres_, 1), coefficients_);
}

Matrix Smoother::OuterProduct() const {
  Matrix outer = Matrix::Zero(points_.cols(), points_.cols());
  const Matrix values = Multiply(kernel_, coefficients_);
  for (Index c = 0; c < coefficients_.cols(); ++c) {
    Matrix gradients = Multiply(kernel_, Matrix(coefficients_.col(c).asDiagonal() * centres_));
    gradients -= values.col(c).asDiagonal() * points_;
    outer += WeightedGram(gradients, problem_.weights);
  }
  return outer / problem_.rows();
}

}  // namespace lsgdr::adaptive
