#include "adaptive/curvature.h"

#include <algorithm>
#include <cmath>

namespace lsgdr::adaptive {
namespace {

// The factor of a positive semi-definite matrix plus a positive diagonal, safe from rounding.
Cholesky Factor(Matrix matrix, const Vector& diagonal) {
  matrix.diagonal() += diagonal + 1e-11 * matrix.diagonal();
  return Cholesky(matrix, 1e-14 * matrix.trace());
}

Matrix InverseRoot(const Cholesky& cholesky) {
  const Index size = cholesky.factor().rows();
  return cholesky.Whiten(Matrix::Identity(size, size));
}

// (I - b b') diag(values) (I - b b') for orthonormal b.
Matrix Outside(const Vector& values, const Matrix& b) {
  const Matrix scaled = values.asDiagonal() * b;
  Matrix half = -scaled;
  AddProduct(half, b, Multiply(b.transpose(), scaled), 0.5);
  const Matrix product = Multiply(half, b.transpose());
  Matrix outside = product + product.transpose();
  outside.diagonal() += values;
  return outside;
}

}  // namespace

LatentCurvature::LatentCurvature(const Basis& basis, const Matrix& features, const Vector& weights,
                                 const Vector& coefficients, const Vector& pull,
                                 Eigen::Ref<Vector> penalties, int steps, double extra) {
  const Matrix gram = WeightedGram(features, weights);
  const Vector side = pull + Multiply(gram, coefficients);
  Cholesky posterior = Factor(gram, penalties);
  // The constant is left out: the model of y alone has one too.
  cost = posterior.LogDeterminant() - std::log(1 + gram(0, 0) / penalties(0)) - penalties.array().log().sum() +
         coefficients.cwiseAbs2().dot(penalties);
  root = InverseRoot(posterior);
  for (int step = 0; step < steps; ++step) {
    const Vector best = posterior.Solve(side);
    const Vector freedoms = 1 - penalties.array() * root.rowwise().squaredNorm().array();
    Vector energy = Vector::Zero(Basis::kGroups);
    for (Index group = 1; group < Basis::kGroups; ++group) {
      const Index first = basis.Start(group);
      const Index count = basis.Start(group + 1) - first;
      const auto part = best.segment(first, count);
      if (count > 0) energy(group) = std::max(0.0, part.dot(Multiply(gram.block(first, first, count, count), part).col(0)) - std::pow(gram.col(0).segment(first, count).dot(part), 2) / gram(0, 0));
    }
    energy /= energy.sum() + 1e-300;
    for (Index group = 1; group < Basis::kGroups; ++group) {
      const Index first = basis.Start(group);
      const Index count = basis.Start(group + 1) - first;
      // A group that is switched off must stay near enough to come back.
      const double most = 30 * gram.diagonal().segment(first, count).sum() + 1e-6;
      const double penalty = (std::max(freedoms.segment(first, count).sum(), 1e-6) + extra * energy(group)) /
                             (best.segment(first, count).squaredNorm() + 1e-300);
      penalties.segment(first, count).setConstant(std::clamp(penalty, 1e-6, most));
    }
    posterior = Factor(gram, penalties);
    root = InverseRoot(posterior);
  }
}

DirectionPrior::DirectionPrior(const Whitened& space, const Matrix& directions)
    : inputs(space.map.colwise().squaredNorm().array().pow(Knob("GAMMA", 1))) {
  const auto size = static_cast<double>(directions.rows());
  const Cholesky lengths(WeightedGram(directions, inputs));
  this->directions = size * lengths.Inverse();
  cost = size * lengths.LogDeterminant() - static_cast<double>(directions.cols()) * inputs.array().log().sum();
}

DirectionCurvature::DirectionCurvature(const Matrix& outside, const Matrix& directions,
                                       const Matrix& information, const DirectionPrior& prior)
    : axes_(Spectrum(TotalInformation(information)).vectors), variances_(directions.cols()) {
  const Index size = directions.rows();
  const Index k = directions.cols();
  // Moves within the span get unit precision, which no gradient ever meets.
  const Matrix inside = Gram(directions);
  const Matrix spread = Outside(prior.inputs, directions);
  for (Index a = 0; a < k; ++a) {
    const Matrix pairs = Gram(axes_.col(a));
    const Matrix before = pairs.cwiseProduct(prior.directions).sum() * spread + inside;
    const Vector weights = Multiply(information, pairs.reshaped(k * k, 1)).cwiseMax(0);
    const Matrix gram = WeightedGram(outside, weights);
    const Cholesky after = Factor(gram + before, Vector::Zero(size));
    covariances_.push_back(after.Inverse());
    const double freedom = covariances_.back().cwiseProduct(gram).sum();
    variances_(a) = freedom / (weights.sum() + 1e-300);
    cost_ += after.LogDeterminant() - Factor(before, Vector::Zero(size)).LogDeterminant() + freedom;
  }
}

Matrix DirectionCurvature::Solve(const Matrix& gradient) const {
  Matrix along = Multiply(gradient, axes_);
  for (Index a = 0; a < along.cols(); ++a) along.col(a) = Multiply(covariances_[a], along.col(a));
  return Multiply(along, axes_.transpose());
}

Vector DirectionCurvature::Doubts(const Matrix& slopes) const {
  return Multiply(Multiply(slopes, axes_).cwiseAbs2(), variances_);
}

Matrix TotalInformation(const Matrix& information) {
  const Index k = std::lround(std::sqrt(static_cast<double>(information.cols())));
  const Vector total = information.colwise().sum();
  return total.reshaped(k, k);
}

}  // namespace lsgdr::adaptive
