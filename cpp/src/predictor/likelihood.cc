#include "predictor/likelihood.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "linalg/symmetric.h"
#include "linalg/triangular.h"
#include "predictor/kernel.h"

namespace lsgdr::predictor {
namespace {

// The information is estimated from this many sums of targets, so its cost does not grow with them.
constexpr Index kMostProbes = 3;

Matrix SumIntoProbes(const Matrix& columns) {
  Matrix probes = Matrix::Zero(columns.rows(), std::min(columns.cols(), kMostProbes));
  for (Index t = 0; t < columns.cols(); ++t) probes.col(t % kMostProbes) += columns.col(t);
  return probes;
}

// What a change in each parameter does. D is the derivative of the covariance with respect to it.
struct Effects {
  Vector traces;                 // The sum of the entries of D times those of `weights`.
  std::vector<Matrix> products;  // For each probe, D times the probe: rows x parameters.
};

// For a parameter whose D is held whole.
void SetEffect(Index parameter, const Matrix& derivative, const Matrix& weights,
               const Matrix& probes, Effects& effects) {
  effects.traces(parameter) = derivative.cwiseProduct(weights).sum();
  const Matrix products = Multiply(derivative, probes);
  for (Index p = 0; p < probes.cols(); ++p) effects.products[p].col(parameter) = products.col(p);
}

// For coordinate j, D is `slopes` times the squared differences in j. Expanding the square turns
// the work for all coordinates into a few products.
void SetScaleEffects(const Matrix& points, const Matrix& slopes, const Matrix& weights,
                     const Matrix& probes, Effects& effects) {
  const Index count = points.cols();
  const Matrix squares = points.cwiseAbs2();
  Matrix sides(points.rows(), 1 + count);
  sides << Vector::Ones(points.rows()), points;
  const Matrix sums = Multiply(slopes.cwiseProduct(weights), sides);
  effects.traces.head(count) =
      2 * (sums.col(0).asDiagonal() * squares - points.cwiseProduct(sums.rightCols(count)))
              .colwise()
              .sum();
  Matrix powers(points.rows(), 1 + 2 * count);
  powers << sides, squares;
  for (Index p = 0; p < probes.cols(); ++p) {
    const Matrix moments = Multiply(slopes, probes.col(p).asDiagonal() * powers);
    effects.products[p].leftCols(count) = moments.col(0).asDiagonal() * squares -
                                          2 * points.cwiseProduct(moments.middleCols(1, count)) +
                                          moments.rightCols(count);
  }
}

}  // namespace

struct Likelihood::Share {
  Derivatives derivatives;
  // A column and an entry for each probe, which account for the targets' scales.
  Matrix overlaps;
  Vector lengths;
};

Likelihood::Likelihood(const Problem& problem, const std::vector<Group>& groups,
                       const Vector& point)
    : problem_(problem),
      groups_(groups),
      scales_(point.head(point.size() - kVariances).array().exp()),
      amplitudes_(point.tail(kVariances).head(3).array().exp()),
      linear_(std::exp(point(point.size() - 1))),
      factored_(groups.size()),
      value_(std::numeric_limits<double>::infinity()) {
  problem.context.ParallelFor(static_cast<Index>(groups.size()),
                              [&](Index g) { factored_[g] = Factor(groups[g]); });
  double rows = 0;
  double half_log_determinant = 0;
  Vector squares = Vector::Constant(problem.targets.cols(), 1e-12);
  for (std::size_t g = 0; g < groups.size(); ++g) {
    if (factored_[g].factor.size() == 0) return;
    rows += static_cast<double>(groups[g].targets.rows());
    half_log_determinant += factored_[g].factor.diagonal().array().log().sum();
    squares += groups[g].targets.cwiseProduct(factored_[g].solved).colwise().sum().transpose();
  }
  // Class indicators share one scale.
  if (problem.has_classes()) squares.setConstant(squares.sum() / problem.free_targets());
  precisions_ = rows / squares.array();
  value_ =
      problem.free_targets() * (half_log_determinant + rows / 2 * squares.array().log().mean());
}

Likelihood::Factored Likelihood::Factor(const Group& group) const {
  Factored out;
  out.points = scales_.size() == 1 ? Matrix(scales_(0) * group.warped)
                                   : Matrix(group.warped * scales_.asDiagonal());
  out.distances = SquaredDistances(out.points, out.points);
  out.decays.resizeLike(out.distances);
  ToDistances(out.distances, out.decays);
  const Cholesky cholesky(out.decays.array() * MaternFactor(amplitudes_, out.distances.array()) +
                              linear_ * group.linear.array(),
                          1);
  if (cholesky.ok()) {
    out.factor = cholesky.factor();
    out.solved = cholesky.Solve(group.targets);
  }
  return out;
}

Likelihood::Share Likelihood::ShareOf(const Group& group, const Factored& factored) const {
  const Matrix whitener = InvertLower(factored.factor);
  const Matrix solved = factored.solved * precisions_.cwiseSqrt().asDiagonal();
  Matrix weights = InnerGramOfLower(whitener);
  weights *= problem_.free_targets();
  AddProduct(weights, solved, solved.transpose(), -1);
  const Matrix probes = SumIntoProbes(solved);

  const Index first = scales_.size();
  const Index parameters = first + kVariances;
  Effects effects{Vector(parameters), {}};
  effects.products.assign(probes.cols(), Matrix(probes.rows(), parameters));
  const auto r = factored.distances.array();
  const auto decays = factored.decays.array();
  Matrix work = -decays * (amplitudes_(0) / r + amplitudes_(1) + amplitudes_(2) / 3 * (1 + r));
  work.diagonal().setZero();
  if (first == 1) {
    work.array() *= r.square() - kSoftening;
    SetEffect(0, work, weights, probes, effects);
  } else {
    SetScaleEffects(factored.points, work, weights, probes, effects);
  }
  for (Index order = 0; order < 3; ++order) {
    work = decays * MaternFactor(amplitudes_(order) * Eigen::Vector3d::Unit(order), r);
    SetEffect(first + order, work, weights, probes, effects);
  }
  work = linear_ * group.linear;
  SetEffect(first + 3, work, weights, probes, effects);

  const Matrix targets = SumIntoProbes(group.targets * precisions_.cwiseSqrt().asDiagonal());
  Share share{{effects.traces / 2, Matrix::Zero(parameters, parameters)},
              Matrix(parameters, probes.cols()),
              targets.cwiseProduct(probes).colwise().sum()};
  for (Index p = 0; p < probes.cols(); ++p) {
    const Matrix& products = effects.products[p];
    share.derivatives.information += Gram(MultiplyLower(whitener, products).transpose()) / 2;
    share.overlaps.col(p) = Multiply(products.transpose(), probes.col(p));
  }
  return share;
}

Likelihood::Derivatives Likelihood::Differentiate() const {
  std::vector<Share> shares(groups_.size());
  problem_.context.ParallelFor(static_cast<Index>(groups_.size()),
                               [&](Index g) { shares[g] = ShareOf(groups_[g], factored_[g]); });
  Share& total = shares[0];
  for (std::size_t g = 1; g < shares.size(); ++g) {
    total.derivatives.gradient += shares[g].derivatives.gradient;
    total.derivatives.information += shares[g].derivatives.information;
    total.overlaps += shares[g].overlaps;
    total.lengths += shares[g].lengths;
  }
  total.derivatives.information -=
      Gram(total.overlaps * (2 * total.lengths.array() + 1e-12).rsqrt().matrix().asDiagonal());
  return total.derivatives;
}

}  // namespace lsgdr::predictor
