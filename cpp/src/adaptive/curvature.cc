#include "adaptive/curvature.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/triangular.h"

namespace lsgdr::adaptive {
namespace {

// The factor of a positive semi-definite matrix plus a positive diagonal, safe from rounding.
Cholesky Factor(Matrix matrix, const Vector& diagonal) {
  matrix.diagonal() += diagonal + 1e-11 * matrix.diagonal();
  return Cholesky(matrix, 1e-14 * matrix.trace());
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

LatentCurvature::LatentCurvature(const Matrix& features, const Vector& weights, Vector coefficients,
                                 Vector penalties)
    : gram_(WeightedGram(features, weights)),
      coefficients_(std::move(coefficients)),
      penalties_(std::move(penalties)) {
  const Cholesky posterior = Factor(gram_, penalties_);
  root_ = InvertLower(posterior.factor()).transpose();
  // The constant is left out: the model of y alone has one too.
  cost_ = posterior.LogDeterminant() - std::log(1 + gram_(0, 0) / penalties_(0)) -
          penalties_.array().log().sum() + coefficients_.cwiseAbs2().dot(penalties_);
}

// By the coefficients as they are. Newton's guess at the best ones overshoots where a class is
// rare, and the penalties would then fall without end.
const Vector& LatentCurvature::Tune(const Basis& basis, double shared) {
  const Vector freedoms = 1 - penalties_.array() * root_.rowwise().squaredNorm().array();
  // The shared freedom goes to the groups by the variances of their parts of the latent.
  Vector parts = Vector::Zero(Basis::kGroups);
  for (Index group = 1; group < Basis::kGroups; ++group) {
    const auto columns = Eigen::seq(basis.Start(group), basis.Start(group + 1) - 1);
    const Vector own = coefficients_(columns);
    const Vector products = Multiply(gram_(columns, columns), own);
    parts(group) =
        std::max(0.0, own.dot(products) - std::pow(gram_(columns, 0).dot(own), 2) / gram_(0, 0));
  }
  parts *= shared / (parts.sum() + 1e-200);
  for (Index group = 1; group < Basis::kGroups; ++group) {
    const auto columns = Eigen::seq(basis.Start(group), basis.Start(group + 1) - 1);
    const double penalty = (std::max(freedoms(columns).sum(), 1e-6) + parts(group)) /
                           (coefficients_(columns).squaredNorm() + 1e-200);
    // A group that is switched off must stay near enough to come back.
    const double most = 30 * gram_(columns, columns).trace() + 1e-6;
    penalties_(columns).setConstant(std::clamp(penalty, 1e-6, most));
  }
  root_ = InvertLower(Factor(gram_, penalties_).factor()).transpose();
  return penalties_;
}

double LatentCurvature::Saturation(const Basis& basis) const {
  const Index count = basis.size() - basis.Start(Basis::kGroups - 1);
  if (count == 0) return 0;
  return 1 - penalties_.tail(count).dot(root_.bottomRows(count).rowwise().squaredNorm()) /
                 static_cast<double>(count);
}

DirectionPrior::DirectionPrior(const Whitened& space, const Matrix& directions)
    : inputs(space.map.colwise().squaredNorm()) {
  const auto size = static_cast<double>(directions.rows());
  const Cholesky lengths(WeightedGram(directions, inputs));
  this->directions = size * lengths.Inverse();
  cost = size * lengths.LogDeterminant() -
         static_cast<double>(directions.cols()) * inputs.array().log().sum();
}

DirectionCurvature::DirectionCurvature(const Matrix& outside, const Matrix& directions,
                                       const Matrix& information, const Matrix& absorbed,
                                       const DirectionPrior& prior)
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
    Matrix gram = WeightedGram(outside, weights);
    if (absorbed.rows() > 0) {
      Matrix along(absorbed.rows(), size);
      for (Index j = 0; j < size; ++j)
        MultiplyInto(along.col(j), absorbed.middleCols(j * k, k), axes_.col(a));
      AddProduct(gram, along.transpose(), along, -1);
    }
    const Cholesky after = Factor(gram + before, Vector::Zero(size));
    covariances_.push_back(after.Inverse());
    const double freedom = covariances_.back().cwiseProduct(gram).sum();
    least_information_ = weights.sum();  // The last axis has the least.
    variances_(a) = freedom / (least_information_ + 1e-200);
    cost_ += after.LogDeterminant() -
             static_cast<double>(size - k) * std::log(static_cast<double>(size)) + freedom;
  }
}

Matrix DirectionCurvature::Solve(const Matrix& gradient) const {
  Matrix along = Multiply(gradient, axes_);
  for (Index a = 0; a < along.cols(); ++a) along.col(a) = Multiply(covariances_[a], along.col(a));
  return Multiply(along, axes_.transpose());
}

Vector DirectionCurvature::PropagatedVariances(const Matrix& slopes) const {
  return Multiply(Multiply(slopes, axes_).cwiseAbs2(), variances_);
}

Matrix TotalInformation(const Matrix& information) {
  const Index k = std::lround(std::sqrt(static_cast<double>(information.cols())));
  const Vector total = information.colwise().sum();
  return total.reshaped(k, k);
}

}  // namespace lsgdr::adaptive
