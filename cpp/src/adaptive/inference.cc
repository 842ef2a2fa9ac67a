#include "adaptive/inference.h"

#include <algorithm>
#include <cmath>

#include "adaptive/curvature.h"
#include "learning/row_blocks.h"
#include "statistics/groups.h"

namespace lsgdr::adaptive {
namespace {

// The coefficients on the link's features of what a change in the link could mimic of x: its mean,
// and its curvature in z. The arguments are demeaned as the groups' intercepts require.
Matrix Mimicked(const Matrix& features, const Matrix& x, Index k, const Vector& weights) {
  const Index size = features.cols();
  const Matrix sums = RowBlocks(x.rows()).Sum([&](Index first, Index count) {
    const auto own = features.middleRows(first, count);
    Matrix part(size, size + x.cols());
    part << WeightedGram(own, weights.segment(first, count)),
        WeightedProduct(own, weights.segment(first, count), x.middleRows(first, count));
    return part;
  });
  const auto regress = [&](Index count) {
    Matrix gram = sums.topLeftCorner(count, count);
    gram.diagonal().tail(std::max<Index>(count - k - 1, 0)).array() += 1;
    return Cholesky(gram, 1e-9 * gram.trace()).Solve(sums.topRightCorner(count, x.cols()));
  };
  Matrix mimicked = regress(features.cols());
  mimicked.topRows(k + 1) -= regress(k + 1);
  mimicked.topRows(1) += regress(1);
  return mimicked;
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
    for (Index j = 0; j < d; ++j) {
      for (Index i = 0; i < d; ++i)
        sum(i * k + a, j * k + b) = sum(i * k + b, j * k + a) = block(i, j);
    }
  });
  return sum;
}

// first, first + k, ...: `count` of them.
Indices EveryKth(Index first, Index k, Index count) {
  Indices entries(count);
  for (Index j = 0; j < count; ++j) entries[j] = first + j * k;
  return entries;
}

}  // namespace

Matrix LoadingPrior(const Matrix& loadings, const Indices& columns) {
  return static_cast<double>(columns.size()) * Gram(Whitener(Gram(loadings.transpose()), 1e-14));
}

Matrix Submatrix(const Matrix& matrix, const Indices& rows, const Indices& columns) {
  return matrix(rows, columns);
}

Addition::Addition(const Matrix& hessian, const Vector& side, const Indices& entries,
                   const Matrix& inverse, const Indices& added) {
  const Matrix cross = Submatrix(hessian, entries, added);
  overlap = Multiply(inverse, cross);
  covariance = Gram(
      Whitener(Submatrix(hessian, added, added) - Multiply(cross.transpose(), overlap), 1e-14));
  loadings = Multiply(
      covariance, TakeRows(side, added) - Multiply(overlap.transpose(), TakeRows(side, entries)));
}

Inference::Inference(const Problem& problem, const Candidate& candidate, const AllRows& all)
    : problem(problem),
      fitted(candidate.inputs),
      directions(candidate.directions),
      ratio_(all.ratio),
      summed_(all.group_scores) {
  const Index k = dimension();
  const Vector& weights = problem.weights;
  const RandomEffects& effects = candidate.effects;
  const Evaluation at = candidate.Evaluate(problem);
  information_ = weights.asDiagonal() * candidate.link.Information(at);
  gradients_ = weights.asDiagonal() * at.gradients;
  const Matrix balance = Gram(Whitener(TotalInformation(information_), 1e-9));
  Vector shares = Multiply(information_, balance.reshaped(k * k, 1)).cwiseMax(0);
  shares += 1e-9 * weights / problem.rows();
  shares /= shares.sum();
  // The curvature of a law that misfits is too sharp, so that part of the tempering stays.
  weighting = shares.dot(weights) * problem.misfit_effect;
  const Matrix mimicked =
      Mimicked(effects.Demeaned(problem, 0, at.features), effects.Demeaned(problem, 0, problem.x),
               k, shares * problem.rows());
  x_ = problem.x - Multiply(at.features, mimicked);
  hessian = ratio_ * SumKronecker(x_, information_, k, problem.context);
  absorbed_ = effects.Absorbed(problem, candidate.link, at, x_);
  if (!effects.empty()) AddProduct(hessian, absorbed_.transpose(), absorbed_, -1);
  const double ridge = 1 + 1e-10 * hessian.diagonal().maxCoeff();
  hessian.diagonal().array() += ridge;

  // The sample's score says nothing about a fit to all of the rows.
  const Matrix scores = summed_ ? Matrix::Zero(k, x_.cols()) : Multiply(gradients_.transpose(), x_);
  score = scores.reshaped();
  // The link's penalty balances the part of the score that would only rescale z.
  const Matrix outward = scores - Multiply(Multiply(scores, directions),
                                           Multiply(directions.transpose(), problem.covariance));
  side = Multiply(hessian, Matrix(directions.transpose()).reshaped()) + outward.reshaped();

  const bool adjusted = !problem.covariates.empty();
  if (problem.groups.empty() && !adjusted) {
    units = ratio_ * problem.effective();
    dispersion = Gram(gradients_.transpose()).cwiseProduct(balance).sum() / static_cast<double>(k);
    return;
  }
  if (summed_) {
    group_scores_ = all.group_scores(mimicked);
  } else if (adjusted) {
    group_scores_ = GroupSums(effects.RowScores(problem, candidate.link, at, x_), problem.groups);
  } else {
    group_scores_ = GroupScores(x_, gradients_, problem.groups);
  }
  const Vector totals = GroupSums(weights, problem.groups);
  units = std::max(totals.sum() * totals.sum() / totals.squaredNorm(), 2.0);
  const Indices columns = Range(problem.inputs());
  const Matrix inverse = Cholesky(hessian).Inverse();
  const double measured =
      Multiply(CorrectedGroupScores(columns, inverse), inverse).cwiseProduct(group_scores_).sum();
  dispersion = measured / (static_cast<double>(inverse.rows()) - ridge * inverse.trace() + 1e-9);
}

Indices Inference::Entries(const Indices& columns) const {
  const Index k = dimension();
  Indices entries;
  for (const Index column : columns) {
    for (Index a = 0; a < k; ++a) entries.push_back(column * k + a);
  }
  return entries;
}

Matrix Inference::Loadings(const Indices& columns) const {
  const Index k = dimension();
  const Indices entries = Entries(columns);
  const Vector solved =
      Cholesky(Submatrix(hessian, entries, entries)).Solve(TakeRows(side, entries));
  Matrix loadings = Matrix::Zero(directions.rows(), k);
  for (Index e = 0; e < solved.size(); ++e) loadings(entries[e] / k, e % k) = solved(e);
  return loadings;
}

// A group's leverage is its share of the information along the move that its score calls for.
Matrix Inference::CorrectedGroupScores(const Indices& columns, const Matrix& covariance) const {
  if (summed_) return group_scores_ * (units / (units - 1));
  const Index k = dimension();
  const Index groups = group_scores_.rows();
  const Indices entries = Entries(columns);
  const Matrix own = TakeColumns(group_scores_, entries);
  const Matrix moves = Multiply(own, covariance);
  Matrix shifts = Matrix::Zero(x_.rows(), k);
  const Indices unit_of_row = problem.groups.empty() ? Range(groups) : problem.groups;
  const Matrix x = problem.covariates.Residuals(TakeColumns(x_, columns));
  for (Index e = 0; e < moves.cols(); ++e)
    shifts.col(e % k) += x.col(e / k).cwiseProduct(TakeRows(moves.col(e), unit_of_row));
  Vector felt = Vector::Zero(x_.rows());
  for (Index c = 0; c < k * k; ++c)
    felt += information_.col(c).cwiseProduct(shifts.col(c / k)).cwiseProduct(shifts.col(c % k));
  Vector leverages = GroupSums(felt, problem.groups);
  for (Index first = 0; problem.has_intercepts && first < absorbed_.rows(); first += groups) {
    const Matrix taken = TakeColumns(absorbed_.middleRows(first, groups), entries);
    leverages -= taken.cwiseProduct(moves).rowwise().sum().cwiseAbs2();
  }
  leverages.array() /= own.cwiseProduct(moves).rowwise().sum().array() + 1e-200;
  const Vector gains = LeaveOutFactors(leverages);
  return gains.asDiagonal() * group_scores_;
}

Matrix Inference::ScoreVariance(const Indices& columns, const Matrix& covariance) const {
  if (group_scores_.size() > 0) return Gram(CorrectedGroupScores(columns, covariance).transpose());
  const Index k = dimension();
  const Matrix x = TakeColumns(x_, columns);
  Vector leverages = Vector::Zero(x.rows());
  RowBlocks(x.rows()).ForEach([&](Index first, Index count) {
    const auto own = x.middleRows(first, count);
    for (Index c = 0; c < k * k; ++c) {
      if (c % k > c / k) continue;
      const Matrix block =
          Submatrix(covariance, EveryKth(c / k, k, x.cols()), EveryKth(c % k, k, x.cols()));
      const Vector reach = Multiply(own, block).cwiseProduct(own).rowwise().sum();
      leverages.segment(first, count) +=
          (c % k == c / k ? 1 : 2) * reach.cwiseProduct(information_.col(c).segment(first, count));
    }
  });
  const Vector gains = LeaveOutFactors(leverages);
  const Matrix gradients = gains.asDiagonal() * gradients_;
  Matrix pairs(x.rows(), k * k);
  for (Index c = 0; c < k * k; ++c)
    pairs.col(c) = gradients.col(c / k).cwiseProduct(gradients.col(c % k));
  return ratio_ * SumKronecker(x_, pairs, k, problem.context);
}

Matrix GroupScores(const Matrix& x, const Matrix& gradients, const Indices& groups) {
  const Index k = gradients.cols();
  Matrix scores(CountGroups(groups, x.rows()), x.cols() * k);
  for (Index e = 0; e < scores.cols(); ++e)
    scores.col(e) = GroupSums(x.col(e / k).cwiseProduct(gradients.col(e % k)), groups);
  return scores;
}

}  // namespace lsgdr::adaptive
