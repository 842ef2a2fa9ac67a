#include "classic/ridge.h"

#include <cmath>
#include <utility>

#include "learning/gcv.h"
#include "selection/folds.h"

namespace lsgdr::classic {
namespace {

constexpr double kJitter = 1e-6;
// Plain generalised cross-validation now and then picks a fit that interpolates.
constexpr double kFreedomFactor = 1.2;

}  // namespace

KernelRidge::KernelRidge(const Matrix& points, const Vector& weights, const Matrix& responses,
                         Matrix centres, double sigma, Context& context)
    : points_(points),
      weights_(weights),
      centres_(std::move(centres)),
      sigma_(sigma),
      centre_kernel_(GaussianKernel(centres_, centres_, sigma), kJitter) {
  const Index rank = centres_.rows();
  const Index outputs = responses.cols();
  const Matrix moments = SumBlocks(points.rows(), context,
                                   [&](Index first, Index size) {
                                     Matrix block(size, rank + outputs + 1);
                                     block << centre_kernel_.Whiten(Kernel(first, size)),
                                         responses.middleRows(first, size), Vector::Ones(size);
                                     block.array().colwise() *=
                                         weights.segment(first, size).array().sqrt();
                                     return Gram(block.transpose());
                                   }) /
                         weights.sum();
  covariance_ = moments.topLeftCorner(rank, rank) - Gram(moments.topRightCorner(rank, 1));
  cross_ = moments.block(0, rank, rank, outputs);
}

Matrix KernelRidge::Kernel(Index first, Index size) const {
  return GaussianKernel(points_.middleRows(first, size), centres_, sigma_);
}

Matrix KernelRidge::GradientOuterProduct(double epsilon, Context& context) const {
  const Matrix slopes = Cholesky(covariance_, epsilon).Solve(cross_);
  const Matrix coefficients = centre_kernel_.Solve(Multiply(centre_kernel_.factor(), slopes));
  const Index inputs = points_.cols();
  const Matrix sum = SumBlocks(points_.rows(), context, [&](Index first, Index size) {
    const Matrix kernel =
        weights_.segment(first, size).cwiseSqrt().asDiagonal() * Kernel(first, size);
    const Matrix values = Multiply(kernel, coefficients);
    Matrix outer = Matrix::Zero(inputs, inputs);
    for (Index c = 0; c < coefficients.cols(); ++c) {
      Matrix gradients = values.col(c).asDiagonal() * points_.middleRows(first, size);
      AddProduct(gradients, kernel, coefficients.col(c).asDiagonal() * centres_, -1);
      AddLowerGram(outer, gradients.transpose());
    }
    Symmetrise(outer);
    return outer;
  });
  return sum / (weights_.sum() * std::pow(sigma_, 4));
}

double KernelRidge::LogUnexplained(double effective_rows) const {
  const Spectrum spectrum(covariance_);
  const Eigen::ArrayXd variances = spectrum.values.cwiseMax(0);
  Matrix cross = Multiply(spectrum.vectors.transpose(), cross_);
  // Turn the responses so that what can be predicted gathers in few of them.
  const Matrix fitted = cross.array().colwise() / (variances + 1e-3).sqrt();
  cross = Multiply(cross, Spectrum(Gram(fitted.transpose())).vectors);
  const Gcv gcv{LogGrid(1, 1e-6, 13), effective_rows, kFreedomFactor, 0, 0.2};
  double sum = 0;
  for (const auto products : cross.colwise())
    sum += std::log(std::min(gcv.Choose(variances, products, 1).error, 1.0));
  return sum;
}

}  // namespace lsgdr::classic
