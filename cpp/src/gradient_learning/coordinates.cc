#include "gradient_learning/coordinates.h"

#include <algorithm>
#include <utility>

#include "linalg/large.h"
#include "linalg/symmetric.h"
#include "runtime/require.h"

namespace lsgdr::gradient_learning {
namespace {

constexpr Index kRowsPerTask = 240;

Metric UnitMetric(Matrix map, Matrix z) {
  const double median = MedianDistance(z.transpose());
  // Squared distances come from inner products, which would lose all their digits.
  const double reach = z.cwiseAbs().maxCoeff() / median;
  Require(reach <= 1e6, "A row of X lies ", reach,
          " times as far out as rows typically lie apart, but the limit is 1e6. Remove such "
          "outliers, or transform their columns.");
  map /= median;
  z /= median;
  return {std::move(map), std::move(z)};
}

}  // namespace

Axes PrincipalAxes(Matrix x) {
  Axes axes;
  if (x.cols() < x.rows()) {
    axes.mixture.setIdentity(x.cols(), x.cols());
    axes.basis = Spectrum(Gram(x.transpose())).vectors.transpose();
    axes.points = Multiply(axes.basis, x.transpose());
  } else {
    const Matrix gram = Gram(x);
    axes.mixture = Whitener(gram, 1e-13).transpose();
    axes.basis = std::move(x);
    axes.points = Multiply(axes.mixture, gram);
  }
  return axes;
}

Metric PlainMetric(const Matrix& points) {
  return UnitMetric(Matrix::Identity(points.rows(), points.rows()), points);
}

Metric LearnedMetric(const Matrix& points, const Matrix& outer_product) {
  const Spectrum gradients(outer_product);
  const Vector shares = gradients.values.cwiseMax(0) / std::max(gradients.values(0), 1e-300);
  const Matrix stretch =
      (shares.array() + 0.01).sqrt().matrix().asDiagonal() * gradients.vectors.transpose();
  Matrix map = Multiply(Spectrum(Gram(Multiply(stretch, points))).vectors.transpose(), stretch);
  Matrix z = Multiply(map, points);
  return UnitMetric(std::move(map), std::move(z));
}

KernelFeatures::KernelFeatures(Matrix centre_points, double kernel_width)
    : centres(std::move(centre_points)),
      width(kernel_width),
      whitener(
          Whitener(GaussianKernel(centres.transpose(), centres.transpose(), width)).transpose()) {}

Matrix KernelFeatures::At(const Matrix& z, Context& context) const {
  Matrix features = LargeMatrix(whitener.rows(), z.cols());
  const Matrix centre_rows = centres.transpose();
  context.ParallelFor((z.cols() + kRowsPerTask - 1) / kRowsPerTask, [&](Index block) {
    const Index first = block * kRowsPerTask;
    const Index count = std::min(kRowsPerTask, z.cols() - first);
    MultiplyInto(features.middleCols(first, count), whitener,
                 GaussianKernel(centre_rows, z.middleCols(first, count).transpose(), width));
  });
  return features;
}

}  // namespace lsgdr::gradient_learning
