#include "adaptive/curvature.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "learning/row_blocks.h"
#include "linalg/interrupt.h"
#include "smooth/variances.h"

namespace lsgdr::adaptive {
namespace {

// Over the rows' information. A group that is switched off must stay near enough to come back.
constexpr double kMostPenalty = 30;
// It keeps the log odds of separable classes finite.
constexpr double kLeastPenalty = 1e-6;

// Of a positive semi-definite matrix plus a positive diagonal, safe from rounding.
InverseRoot Factor(const Matrix& matrix, const Vector& diagonal) {
  return {matrix, diagonal.array() + 1e-11 * matrix.diagonal().array() + 1e-14 * matrix.trace()};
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

LatentCurvature::LatentCurvature(Matrix gram, Vector coefficients, Vector penalties)
    : gram_(std::move(gram)),
      coefficients_(std::move(coefficients)),
      penalties_(std::move(penalties)),
      root_(Factor(gram_, penalties_)) {
  // The constant is left out: the model of y alone has one too.
  cost_ = root_.log_determinant - std::log(1 + gram_(0, 0) / penalties_(0)) -
          penalties_.array().log().sum() + coefficients_.cwiseAbs2().dot(penalties_);
}

// By the coefficients as they are. Newton's guess at the best ones overshoots where a class is
// rare, and the penalties would then fall without end.
const Vector& LatentCurvature::Tune(const Basis& basis, double shared) {
  Vector freedoms = root_.Freedoms(penalties_);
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
  Indices groups(basis.size(), PriorVariances::kNoLevel);
  Vector most = penalties_;
  for (Index group = 1; group < Basis::kGroups; ++group) {
    const Index first = basis.Start(group);
    const Index count = basis.Start(group + 1) - first;
    if (count == 0 || penalties_(first) > kSwitchedOff / 2) continue;
    std::fill_n(groups.begin() + first, count, group - 1);
    freedoms(first) += parts(group);
    most.segment(first, count)
        .setConstant(kMostPenalty * gram_.diagonal().segment(first, count).sum());
  }
  PriorVariances variances(penalties_.cwiseInverse());
  variances.AddPartition(std::move(groups), 0);
  // Without noise the penalties must fall by many powers of ten in a few rounds.
  variances.Retune(coefficients_, freedoms, INFINITY);
  penalties_ = variances.values().cwiseInverse().cwiseMin(most).cwiseMax(kLeastPenalty);
  root_ = Factor(gram_, penalties_);
  return penalties_;
}

double LatentCurvature::Saturation(const Basis& basis) const {
  const Index count = basis.size() - basis.Start(Basis::kGroups - 1);
  return count == 0 ? 0 : root_.Freedoms(penalties_).tail(count).mean();
}

DirectionPrior::DirectionPrior(const Whitened& space, const Matrix& directions, double power)
    : inputs(space.map.colwise().squaredNorm()) {
  const auto size = static_cast<double>(directions.rows());
  const Cholesky lengths(WeightedGram(directions, inputs));
  this->directions = power * size * lengths.Inverse();
  cost = size * lengths.LogDeterminant() -
         static_cast<double>(directions.cols()) * inputs.array().log().sum();
  cost *= power;
}

DirectionCurvature::DirectionCurvature(const Matrix& outside, const Matrix& directions,
                                       const Matrix& information, const Matrix& absorbed,
                                       const DirectionPrior& prior, Context& context)
    : axes_(Spectrum(TotalInformation(information)).vectors),
      covariances_(directions.cols()),
      variances_(directions.cols()) {
  const Index size = directions.rows();
  const Index k = directions.cols();
  Matrix pairs(k * k, k);
  for (Index a = 0; a < k; ++a) pairs.col(a) = Gram(axes_.col(a)).reshaped();
  const Matrix weights = Multiply(information, pairs).cwiseMax(0);
  const Matrix grams = WeightedGrams(outside, weights);
  // Moves within the span get unit precision, which no gradient ever meets.
  const Matrix inside = Gram(directions);
  const Matrix spread = Outside(prior.inputs, directions);
  Vector costs(k);
  context.ParallelFor(k, [&](Index a) {
    Matrix gram = grams.middleCols(a * size, size);
    if (absorbed.rows() > 0) {
      Matrix along(absorbed.rows(), size);
      for (Index j = 0; j < size; ++j)
        MultiplyInto(along.col(j), absorbed.middleCols(j * k, k), axes_.col(a));
      AddProduct(gram, along.transpose(), along, -1);
    }
    const Matrix before = pairs.col(a).dot(prior.directions.reshaped()) * spread + inside;
    const InverseRoot after = Factor(gram + before, Vector::Zero(size));
    covariances_[a] = Gram(after.upper);
    const double freedom = covariances_[a].cwiseProduct(gram).sum();
    variances_(a) = freedom / (weights.col(a).sum() + 1e-200);
    costs(a) = after.log_determinant -
               static_cast<double>(size - k) * std::log(static_cast<double>(size)) + freedom;
  });
  cost_ = costs.sum();
}

Matrix DirectionCurvature::Solve(const Matrix& gradient) const {
  Matrix along = Multiply(gradient, axes_);
  for (Index a = 0; a < along.cols(); ++a) along.col(a) = Multiply(covariances_[a], along.col(a));
  return Multiply(along, axes_.transpose());
}

Vector DirectionCurvature::PropagatedVariances(const Matrix& slopes) const {
  return Multiply(Multiply(slopes, axes_).cwiseAbs2(), variances_);
}

Matrix WeightedGrams(const Matrix& x, const Matrix& weights) {
  const Index size = x.cols();
  return RowBlocks(x.rows()).Sum([&](Index first, Index count) {
    Matrix grams(size, size * weights.cols());
    for (Index c = 0; c < weights.cols(); ++c) {
      Interruptible::Check();
      grams.middleCols(c * size, size) =
          WeightedGram(x.middleRows(first, count), weights.col(c).segment(first, count));
    }
    return grams;
  });
}

Matrix TotalInformation(const Matrix& information) {
  const Index k = std::lround(std::sqrt(static_cast<double>(information.cols())));
  const Vector total = information.colwise().sum();
  return total.reshaped(k, k);
}

}  // namespace lsgdr::adaptive
