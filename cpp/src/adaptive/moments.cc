#include "adaptive/moments.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/shared.h"
#include "linalg/symmetric.h"
#include "statistics/groups.h"

namespace lsgdr::adaptive {
namespace {

// A moment that looks like noise keeps a trace, so that the directions still have an order.
constexpr double kLeastKeptMoment = 0.01;
// In standard deviations of a normal row's squared length. Farther rows would decide the second
// moments, and are pulled in.
constexpr double kUsualLength = 3;
// The square of the bound that values are pulled within, which leaves normal ones nearly as they
// are.
constexpr double kSquaredReach = 6;

// Rotates the columns to be orthogonal, and shrinks each by the part of its squared norm that
// `noise` accounts for.
Matrix Denoised(const Matrix& columns, double noise) {
  const Spectrum spectrum(Gram(columns.transpose()));
  const Vector kept = (1 - noise / spectrum.values.array().max(noise)).max(kLeastKeptMoment);
  return Multiply(columns, Matrix(spectrum.vectors * kept.asDiagonal()));
}

}  // namespace

Matrix MomentMatrix(const Matrix& x, const Matrix& responses, const Vector& weights) {
  const Index size = x.cols();
  const double rows = weights.sum();
  const double reach =
      static_cast<double>(size) + kUsualLength * std::sqrt(2.0 * static_cast<double>(size));
  const Vector radii = x.rowwise().squaredNorm();
  const Vector shares = weights.array() / rows * (reach / radii.array().max(reach));

  const Matrix first = WeightedProduct(x, weights / rows, responses);
  const Matrix residuals = Centred(responses - Multiply(x, first), shares);
  Matrix second(size * size, responses.cols());
  for (Index c = 0; c < responses.cols(); ++c) {
    second.col(c) = WeightedProduct(x, shares.cwiseProduct(residuals.col(c)), x).reshaped();
  }
  const double noise = (shares.array().square() / weights.array() * radii.array().square()).sum();
  return Gram(Denoised(first, static_cast<double>(size) / rows)) +
         Gram(Denoised(second, noise + 1e-300).reshaped(size, size * responses.cols())) / 2;
}

Vector PulledIn(const Vector& values) {
  return values.array() * (1 + values.array().square() / kSquaredReach).rsqrt();
}

Matrix MarginalFeatures(const Matrix& x, const Vector& weights, const Covariates& covariates) {
  const Vector roots = weights.cwiseSqrt();
  Matrix features(x.rows(), 2 * x.cols());
  ShareColumns(x.rows(), x.cols(), kHeavyEffort, [&](Index j) {
    const Eigen::ArrayXd pulled = PulledIn(x.col(j));
    Matrix powers(x.rows(), 3);
    powers << Vector::Ones(x.rows()), pulled, pulled.square();
    if (!covariates.empty()) powers.rightCols(2) = covariates.Residuals(powers.rightCols(2));
    powers.array().colwise() *= roots.array();
    features.middleCols(2 * j, 2) = Orthonormalise(std::move(powers)).rightCols(2);
  });
  return features;
}

Vector MarginalStatistics(const Matrix& products) {
  return Vector::NullaryExpr(products.rows() / 2, [&](Index j) {
    const double linear = products.row(2 * j).squaredNorm();
    const double square = products.row(2 * j + 1).squaredNorm();
    const double mixed = products.row(2 * j).dot(products.row(2 * j + 1));
    return (linear + square) / 2 + std::hypot((linear - square) / 2, mixed);
  });
}

Vector MarginalStatistics(const Problem& problem, const Matrix& responses) {
  return MarginalStatistics(
      WeightedProduct(MarginalFeatures(problem.x, problem.weights, problem.covariates),
                      problem.weights.cwiseSqrt(), responses));
}

WithinGroups::WithinGroups(const Problem& problem, const Matrix& whitened) {
  if (problem.groups.empty() && problem.covariates.empty()) return;
  const Vector& weights = problem.weights;
  const Vector inverses = GroupSums(weights, problem.groups).cwiseInverse();
  // Replaces the columns, and returns their whitener.
  const auto demean = [&](Matrix& columns) {
    columns = problem.covariates.Residuals(std::move(columns));
    if (!problem.groups.empty()) {
      const Matrix means =
          inverses.asDiagonal() * GroupSums(weights.asDiagonal() * columns, problem.groups);
      columns -= TakeRows(means, problem.groups);
    }
    const Matrix covariance = MeanSquare(columns, weights);
    const Matrix whitener =
        covariance.trace() > 1e-6 ? Whitener(covariance, 1e-3) : Matrix(columns.cols(), 0);
    columns = Multiply(columns, whitener);
    return whitener;
  };
  x = whitened;
  responses = problem.responses;
  map = demean(x);
  demean(responses);
}

}  // namespace lsgdr::adaptive
