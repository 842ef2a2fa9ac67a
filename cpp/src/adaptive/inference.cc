#include "adaptive/inference.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "adaptive/curvature.h"
#include "adaptive/starts.h"
#include "selection/folds.h"
#include "statistics/chi_squared.h"

namespace lsgdr::adaptive {
namespace {

Matrix Take(const Matrix& matrix, const Indices& rows, const Indices& columns) {
  return matrix(rows, columns);
}

double Wald(const Vector& estimate, const Matrix& covariance) {
  return Multiply(estimate.transpose(), Whitener(covariance, 1e-14)).squaredNorm();
}

// x without what a change in the link could mimic: its mean, and its curvature in z.
Matrix Residualised(const Problem& problem, const Matrix& features, Index k, Vector weights) {
  weights = weights.cwiseMax(0) + 1e-9 * problem.weights;
  weights *= problem.rows() / weights.sum();
  Matrix gram = WeightedGram(features, weights);
  gram.diagonal().tail(gram.rows() - k - 1).array() += 1;
  Matrix fitted =
      Cholesky(gram, 1e-9 * gram.trace()).Solve(WeightedProduct(features, weights, problem.x));
  const Matrix residuals = problem.x - Multiply(features, fitted);
  const Matrix z = Centred(features.middleCols(1, k), weights);
  const Matrix slopes = Cholesky(WeightedGram(z, weights), 1e-9 * problem.rows())
                            .Solve(WeightedProduct(z, weights, problem.x));
  return residuals + Multiply(z, slopes);
}

// The sum over rows of (x x') times a k x k matrix, which is a row of `pairs`.
Matrix SumKronecker(const Matrix& x, const Matrix& pairs, Index k, Context& context) {
  const Index d = x.cols();
  Matrix sum(d * k, d * k);
  context.ParallelFor(k * k, [&](Index pair) {
    const Index a = pair / k;
    const Index b = pair % k;
    if (b > a) return;
    const Matrix block = WeightedProduct(x, pairs.col(pair), x);
    sum(Eigen::seqN(a, d, k), Eigen::seqN(b, d, k)) = block;
    sum(Eigen::seqN(b, d, k), Eigen::seqN(a, d, k)) = block;
  });
  return sum;
}

}  // namespace

// What the loadings of one more input would be.
struct Inference::Addition {
  Matrix overlap;  // The others' loadings would fall by this times `loadings`.
  Matrix covariance;
  Vector loadings;
};

Inference::Inference(const Problem& problem, const Candidate& candidate, double ratio)
    : problem_(problem), inputs_(candidate.inputs), directions_(candidate.directions) {
  const Index k = candidate.dimension();
  const Vector& weights = problem.weights;
  const Evaluation at = candidate.Evaluate(problem);
  const Matrix rows = weights.asDiagonal() * candidate.link.Information(at);
  information_ = TotalInformation(rows) / problem.rows();
  const Matrix balance = Gram(Whitener(information_, 1e-9));
  const Matrix x =
      Residualised(problem, at.features, k, Multiply(rows, balance.reshaped(k * k, 1)));
  hessian_ = ratio * SumKronecker(x, rows, k, problem.context);

  // Sampling weights enter a variance squared.
  const Vector squares = weights.cwiseAbs2();
  Matrix pairs(x.rows(), k * k);
  for (Index c = 0; c < k * k; ++c)
    pairs.col(c) =
        squares.cwiseProduct(at.gradients.col(c / k)).cwiseProduct(at.gradients.col(c % k));
  variance_ = ratio * SumKronecker(x, pairs, k, problem.context);
  dispersion_ = TotalInformation(pairs).cwiseProduct(balance).sum() /
                (problem.rows() * static_cast<double>(k));

  // The sample's score says nothing about a fit to all of the rows.
  const Matrix score =
      ratio == 1 ? WeightedProduct(at.gradients, weights, x) : Matrix::Zero(k, x.cols());
  // A unit prior around the present loadings keeps collinear inputs in hand.
  hessian_.diagonal().array() += 1 + 1e-10 * hessian_.diagonal().maxCoeff();
  variance_.diagonal().array() += 1;
  side_ = Multiply(hessian_, Matrix(directions_.transpose()).reshaped()) + score.reshaped();
}

Indices Inference::Entries(const Indices& inputs) const {
  const Index k = directions_.cols();
  Indices entries;
  for (const Index input : inputs) {
    for (Index a = 0; a < k; ++a) entries.push_back(input * k + a);
  }
  return entries;
}

Inference::Addition Inference::Add(Index input, const Indices& entries,
                                   const Matrix& covariance) const {
  const Indices own = Entries({input});
  const Matrix cross = Take(hessian_, entries, own);
  Addition addition;
  addition.overlap = Multiply(covariance, cross);
  addition.covariance = Gram(
      Whitener(Take(hessian_, own, own) - Multiply(cross.transpose(), addition.overlap), 1e-14));
  addition.loadings = Multiply(
      addition.covariance,
      TakeRows(side_, own) - Multiply(addition.overlap.transpose(), TakeRows(side_, entries)));
  return addition;
}

Matrix Inference::Loadings(const Indices& inputs) const {
  const Index k = directions_.cols();
  const Indices entries = Entries(inputs);
  const Vector solved = Cholesky(Take(hessian_, entries, entries)).Solve(TakeRows(side_, entries));
  Matrix loadings = Matrix::Zero(directions_.rows(), k);
  for (Index e = 0; e < solved.size(); ++e) loadings(entries[e] / k, e % k) = solved(e);
  return loadings;
}

Indices Inference::SelectInputs() const {
  const Index k = directions_.cols();
  const double temper = std::max(dispersion_, 1.0);
  Indices pool = inputs_;
  Indices entries = Entries(pool);
  Matrix covariance = Cholesky(Take(hessian_, entries, entries)).Inverse();
  for (const Index input : OtherRows(problem_.inputs(), inputs_)) {
    const Addition addition = Add(input, entries, covariance);
    if (problem_.inputs() * k < 0.25 * problem_.rows() ||
        ChiSquaredTail(Wald(addition.loadings, addition.covariance), k) < 0.02)
      pool.push_back(input);
  }
  entries = Entries(pool);
  covariance = Cholesky(Take(hessian_, entries, entries)).Inverse();
  Vector loadings = Multiply(covariance, TakeRows(side_, entries));

  // Backward elimination: the input that is missed least goes to the end of those that are left.
  const auto size = static_cast<Index>(pool.size());
  const Matrix lengths = Gram(directions_.transpose());
  Indices order = Range(size);
  Vector lost = Vector::Zero(size + 1);
  Matrix sharpness(k, size);  // The eigenvalues of each one's precision times the lengths.
  for (Index left = size; left > 0; --left) {
    problem_.context.Check();
    const auto statistic = [&](Index p) {
      const Cholesky own(covariance.block(p * k, p * k, k, k), 1e-100);
      return own.ok() ? own.Whiten(loadings.segment(p * k, k).transpose()).squaredNorm() : 1e100;
    };
    const Vector statistics =
        Vector::NullaryExpr(left, [&](Index i) { return statistic(order[i]); });
    Index weakest = 0;
    lost(left - 1) = lost(left) + statistics.minCoeff(&weakest) / temper;
    std::swap(order[weakest], order[left - 1]);
    const Index first = order[left - 1] * k;
    Matrix root = Matrix::Zero(k, k);
    const Matrix whitener = Whitener(covariance.block(first, first, k, k), 1e-14);
    root.leftCols(whitener.cols()) = whitener;
    sharpness.col(left - 1) =
        Spectrum(Multiply(root.transpose(), Multiply(lengths, root))).values.cwiseMax(0) / temper;
    const Matrix reach = Multiply(covariance.middleCols(first, k), root);
    loadings -= Multiply(reach, Multiply(root.transpose(), loadings.segment(first, k)));
    AddProduct(covariance, reach, reach.transpose(), -1);
  }

  // Under a Gaussian prior that shares the directions' lengths among the inputs that are kept.
  Index best = size;
  double least = std::numeric_limits<double>::infinity();
  for (Index count = size; count >= k; --count) {
    const auto relative = sharpness.leftCols(count).array() / static_cast<double>(count);
    const double cost = lost(count) + ((1 + relative).log() + relative / (1 + relative)).sum() +
                        SupportCost(problem_, count);
    if (cost < least) least = cost, best = count;
  }
  Indices inputs(best);
  for (Index i = 0; i < best; ++i) inputs[i] = pool[order[i]];
  std::sort(inputs.begin(), inputs.end());
  return inputs;
}

Inference::Uncertainty Inference::Assess(const Indices& inputs, const Matrix& directions,
                                         const Matrix& mixing) const {
  const Index k = directions_.cols();
  const Indices entries = Entries(inputs);
  const Matrix covariance = Cholesky(Take(hessian_, entries, entries)).Inverse();
  const Matrix variance = Take(variance_, entries, entries);
  const Matrix sandwich = Multiply(Multiply(covariance, variance), covariance);
  const Matrix loadings = Loadings(inputs);
  Uncertainty result{Vector::Ones(problem_.inputs()), Matrix::Zero(problem_.inputs(), k)};

  const auto count = static_cast<Index>(inputs.size());
  for (Index i = 0; i < count; ++i) {
    result.p_values(inputs[i]) =
        ChiSquaredTail(Wald(loadings.row(inputs[i]), sandwich.block(i * k, i * k, k, k)), k);
  }
  // Only errors that leave the span count.
  const Vector units = problem_.fences.scale().cwiseInverse();
  const Matrix outside = (Matrix::Identity(count, count) - Gram(TakeRows(directions, inputs))) *
                         units(inputs).asDiagonal();
  for (Index a = 0; a < k; ++a) {
    Matrix map(count, count * k);
    for (Index e = 0; e < count * k; ++e) map.col(e) = outside.col(e / k) * mixing(e % k, a);
    const Vector variances = Multiply(map, sandwich).cwiseProduct(map).rowwise().sum();
    for (Index i = 0; i < count; ++i)
      result.standard_errors(inputs[i], a) = std::sqrt(std::max(variances(i), 0.0));
  }

  for (const Index input : OtherRows(problem_.inputs(), inputs)) {
    const Addition addition = Add(input, entries, covariance);
    const Indices own = Entries({input});
    const Matrix mixed = Multiply(Take(variance_, own, entries), addition.overlap);
    const Matrix middle =
        Take(variance_, own, own) - mixed - mixed.transpose() +
        Multiply(addition.overlap.transpose(), Multiply(variance, addition.overlap));
    const Matrix spread = Multiply(Multiply(addition.covariance, middle), addition.covariance);
    result.p_values(input) = ChiSquaredTail(Wald(addition.loadings, spread), k);
    result.standard_errors.row(input) =
        Multiply(mixing.transpose(), Multiply(spread, mixing)).diagonal().cwiseMax(0).cwiseSqrt() *
        units(input);
  }
  return result;
}

}  // namespace lsgdr::adaptive
