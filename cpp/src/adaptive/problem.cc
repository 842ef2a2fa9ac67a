#include "adaptive/problem.h"

#include <utility>

#include "adaptive/responses.h"
#include "linalg/symmetric.h"
#include "runtime/random.h"
#include "selection/folds.h"

namespace lsgdr::adaptive {

Problem::Problem(const Sample& sample, const AdaptiveOptions& options, Index searched,
                 Context& context)
    : bulk(sample.x, sample.weights),
      x(sample.x),
      y(sample.y),
      classes(sample.classes),
      weights(sample.weights * (sample.effective_rows / sample.weights.sum())),
      options(options),
      searched(searched),
      context(context) {
  bulk.Apply(x, weights);
  covariance = WeightedGram(x, weights) / rows();
  responses = DescribeTarget(y, classes, weights);
  Random random(options.seed, 1);
  centres = PickCentres(weights, options.centres, random);
}

Whitened::Whitened(const Problem& problem, const Indices& inputs) {
  const Matrix whitener = Whitener(TakeColumns(TakeRows(problem.covariance, inputs), inputs), 1e-9);
  map.setZero(problem.inputs(), whitener.cols());
  for (Index j = 0; j < whitener.rows(); ++j) map.row(inputs[j]) = whitener.row(j);
  x = Multiply(problem.x, map);
}

Matrix Whitened::Locate(const Problem& problem, const Matrix& directions) const {
  Matrix located = Multiply(map.transpose(), Multiply(problem.covariance, directions));
  // A direction that these inputs cannot express still needs a place.
  Random random(problem.options.seed, 2);
  for (auto column : located.colwise()) {
    const double nudge = 1e-9 * column.norm() + 1e-100;
    for (double& entry : column) entry += nudge * random.Normal();
  }
  return Orthonormalise(std::move(located));
}

Matrix WeightedGram(const Eigen::Ref<const Matrix>& a, const Vector& weights) {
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

}  // namespace lsgdr::adaptive
