#include "predictor/likelihood.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "linalg/symmetric.h"
#include "linalg/triangular.h"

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

// For a variance, whose D is itself times a fixed covariance.
void SetEffect(Index parameter, double variance, const Matrix& covariance, const Matrix& weights,
               const Matrix& probes, Effects& effects) {
  effects.traces(parameter) = variance * covariance.cwiseProduct(weights).sum();
  const Matrix products = variance * Multiply(covariance, probes);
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

// Likewise where D is half of `slopes` times the absolute differences.
void SetAxialEffects(const Matrix& points, const Vector& widths, const Matrix& slopes,
                     const Matrix& weights, const Matrix& probes, Effects& effects) {
  effects.traces.head(points.cols()) =
      AxialSums(points, slopes.cwiseProduct(weights), widths).colwise().sum() / 2;
  for (Index p = 0; p < probes.cols(); ++p) {
    effects.products[p].leftCols(points.cols()) =
        AxialSums(points, probes.col(p).asDiagonal() * slopes, widths) / 2;
  }
}

// A derivative by a coordinate has that coordinate's scale as a factor, so the scale acts on its
// row and column of the `kernel` as well as through the distances.
void AddAxisEffects(const Indices& axes, const Vector& scales, const Matrix& kernel,
                    const Matrix& slopes, const Matrix& weights, const Matrix& probes,
                    Effects& effects) {
  for (Index q = 0; q < kernel.cols(); ++q) {
    const Index j = axes[q];
    if (j < 0) continue;
    Vector half = 2 * kernel.col(q);
    for (Index p = 0; p < half.size(); ++p) {
      if (axes[p] == j) half(p) += scales(j) * scales(j) * slopes(p, q);
    }
    effects.traces(j) += 2 * half.dot(weights.col(q));
    for (Index probe = 0; probe < probes.cols(); ++probe) {
      effects.products[probe].col(j) += probes(q, probe) * half;
      effects.products[probe](q, j) += half.dot(probes.col(probe));
    }
  }
}

// Adds up the effects of the first `count` parameters, which are one.
void TieScales(Index count, Effects& effects) {
  effects.traces(count - 1) = effects.traces.head(count).sum();
  effects.traces = effects.traces.tail(1 + kVariances).eval();
  for (Matrix& products : effects.products) {
    products.col(count - 1) = products.leftCols(count).rowwise().sum().eval();
    products = products.rightCols(1 + kVariances).eval();
  }
}

}  // namespace

Amplitudes AmplitudesAt(const Vector& point) {
  const Eigen::Array4d logs = point.tail(kVariances).head(kLinearVariance);
  return (logs > kAbsent + 1).select(logs.exp(), 0.0);
}

Matrix JointCovariance(const Matrix& points, const Vector& scales, const Indices& axes,
                       const Matrix& squared, const Amplitudes& amplitudes, int order) {
  Matrix out = KernelAt(squared, amplitudes, order);
  if (axes.empty()) return out;
  const Matrix first = KernelAt(squared, amplitudes, order + 1);
  const Matrix second = KernelAt(squared, amplitudes, order + 2);
  for (Index q = 0; q < out.cols(); ++q) {
    const Index b = axes[q];
    for (Index p = q; p < out.rows(); ++p) {
      const Index a = axes[p];
      const double along_a = a < 0 ? 1 : scales(a) * (points(p, a) - points(q, a));
      const double along_b = b < 0 ? 1 : scales(b) * (points(q, b) - points(p, b));
      if (a >= 0 && b >= 0) {
        out(p, q) = along_a * along_b * second(p, q);
        if (a == b) out(p, q) -= scales(a) * scales(a) * first(p, q);
      } else if (a >= 0 || b >= 0) {
        out(p, q) = along_a * along_b * first(p, q);
      }
    }
  }
  Symmetrise(out);
  return out;
}

struct Likelihood::Share {
  Derivatives derivatives;
  // A column and an entry for each probe, which account for the targets' scales.
  Matrix overlaps;
  Vector lengths;
};

Likelihood::Likelihood(const Problem& problem, const std::vector<Batch>& batches,
                       const Vector& point)
    : problem_(problem),
      batches_(batches),
      free_scales_(point.size() - kVariances),
      scales_(point.head(free_scales_)
                  .array()
                  .exp()
                  .replicate(batches[0].warped.cols() / free_scales_, 1)),
      amplitudes_(AmplitudesAt(point)),
      linear_(std::exp(point(free_scales_ + kLinearVariance))),
      nuisance_(std::exp(point(free_scales_ + kNuisanceVariance))),
      factored_(batches.size()),
      value_(std::numeric_limits<double>::infinity()) {
  problem.context.ParallelFor(static_cast<Index>(batches.size()),
                              [&](Index g) { factored_[g] = Factor(batches[g]); });
  double rows = 0;
  double half_log_determinant = 0;
  Vector squares = Vector::Constant(problem.targets.cols(), 1e-12);
  for (std::size_t g = 0; g < batches.size(); ++g) {
    if (factored_[g].factor.size() == 0) return;
    rows += static_cast<double>(batches[g].targets.rows());
    half_log_determinant += factored_[g].factor.diagonal().array().log().sum();
    squares += batches[g].targets.cwiseProduct(factored_[g].solved).colwise().sum().transpose();
  }
  // Shares have one scale.
  if (!problem.family.measured) squares.setConstant(squares.sum() / problem.free_targets());
  precisions_ = rows / squares.array();
  value_ =
      problem.free_targets() * (half_log_determinant + rows / 2 * squares.array().log().mean());
}

Likelihood::Factored Likelihood::Factor(const Batch& batch) const {
  Factored out;
  out.points = batch.warped * scales_.asDiagonal();
  if (batch.distance == Distance::kAxial) {
    out.squared.resize(out.points.rows(), out.points.rows());
    AxialDistancesInto(out.squared, out.points, ViewOf(out.points.transpose()),
                       kRoundedWidth * scales_);
  } else {
    out.squared = SquaredDistances(out.points, out.points);
  }
  Matrix covariance = JointCovariance(out.points, scales_, batch.axes, out.squared, amplitudes_);
  covariance += linear_ * batch.linear;
  if (batch.nuisance.size() > 0) covariance += nuisance_ * batch.nuisance;
  const Cholesky cholesky(covariance, 1);
  if (cholesky.ok()) {
    out.factor = cholesky.factor();
    out.solved = cholesky.Solve(batch.targets);
  }
  return out;
}

Likelihood::Share Likelihood::ShareOf(const Batch& batch, const Factored& factored) const {
  const Matrix whitener = InvertLower(factored.factor);
  const Matrix solved = factored.solved * precisions_.cwiseSqrt().asDiagonal();
  Matrix weights = InnerGramOfLower(whitener);
  weights *= problem_.free_targets();
  AddProduct(weights, solved, solved.transpose(), -1);
  const Matrix probes = SumIntoProbes(solved);

  const Index first = scales_.size();
  Effects effects{Vector::Zero(first + kVariances), {}};
  effects.products.assign(probes.cols(), Matrix::Zero(probes.rows(), first + kVariances));
  const auto covariance = [&](const Amplitudes& amplitudes, int order) {
    return JointCovariance(factored.points, scales_, batch.axes, factored.squared, amplitudes,
                           order);
  };
  Matrix slopes = covariance(amplitudes_, 1);
  slopes.diagonal().setZero();
  if (batch.distance == Distance::kAxial) {
    SetAxialEffects(factored.points, kRoundedWidth * scales_, slopes, weights, probes, effects);
  } else {
    SetScaleEffects(factored.points, slopes, weights, probes, effects);
  }
  if (!batch.axes.empty()) {
    AddAxisEffects(batch.axes, scales_, covariance(amplitudes_, 0),
                   KernelAt(factored.squared, amplitudes_, 1), weights, probes, effects);
  }
  for (Index k = 0; k <= kGaussian; ++k) {
    if (amplitudes_(k) == 0) continue;
    SetEffect(first + k, amplitudes_(k), covariance(Amplitudes::Unit(k), 0), weights, probes,
              effects);
  }
  SetEffect(first + kLinearVariance, linear_, batch.linear, weights, probes, effects);
  if (batch.nuisance.size() > 0)
    SetEffect(first + kNuisanceVariance, nuisance_, batch.nuisance, weights, probes, effects);
  if (free_scales_ < first) TieScales(first, effects);

  const Index parameters = free_scales_ + kVariances;
  const Matrix targets = SumIntoProbes(batch.targets * precisions_.cwiseSqrt().asDiagonal());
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
  std::vector<Share> shares(batches_.size());
  problem_.context.ParallelFor(static_cast<Index>(batches_.size()),
                               [&](Index g) { shares[g] = ShareOf(batches_[g], factored_[g]); });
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
