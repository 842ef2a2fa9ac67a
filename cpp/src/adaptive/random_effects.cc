#include "adaptive/random_effects.h"

#include <algorithm>
#include <utility>

#include "statistics/groups.h"

namespace lsgdr::adaptive {
namespace {

// Rows differ more in their locations than in the logs of their scales, so those start stiffer.
constexpr double kFirstScalePrecision = 20;
// No effect moves a latent further in one step.
constexpr double kLongestEffectStep = 2;

}  // namespace

RandomEffects::RandomEffects(const Problem& problem, const Link& link) {
  if (!problem.has_random_effects()) return;
  const Index latents = link.coefficients.cols();
  precisions_ = Vector::NullaryExpr(latents, [&](Index m) {
    return m == 0 || link.AveragesOver(m) ? 1.0 : kFirstScalePrecision;
  });
  const Matrix& design = problem.covariates.design;
  const Index count =
      problem.has_intercepts ? CountGroups(problem.groups, problem.count()) : design.cols();
  if (!problem.has_intercepts) {
    designs_.assign(latents, design);
    axes_.assign(latents, Matrix::Identity(count, count));
  }
  curvatures_.setZero(problem.count(), latents);
  posterior_ = precisions_.transpose().replicate(count, 1);
  anchors_.setZero(count, latents);
}

Matrix RandomEffects::Sums(const Problem& problem, Index latent, const Matrix& values) const {
  return designs_.empty() ? GroupSums(values, problem.groups)
                          : Multiply(designs_[latent].transpose(), values);
}

Matrix RandomEffects::AtRows(const Problem& problem, Index latent, const Matrix& effects) const {
  return designs_.empty() ? TakeRows(effects, problem.groups) : Multiply(designs_[latent], effects);
}

Matrix RandomEffects::Values(const Problem& problem, const Matrix& latents) const {
  Matrix values = anchors_;
  for (Index m = 0; m < values.cols(); ++m) {
    values.col(m) -= Sums(problem, m, curvatures_.col(m).cwiseProduct(latents.col(m)))
                         .cwiseQuotient(posterior_.col(m));
  }
  return values;
}

void RandomEffects::Rescore(const Problem& problem, const Link& link,
                            const Matrix& latent_variances, Evaluation& at) const {
  if (empty()) return link.Rescore(at, problem, latent_variances);
  at.latents = Multiply(at.features, link.coefficients);
  const Matrix values = Values(problem, at.latents);
  for (Index m = 0; m < values.cols(); ++m) at.latents.col(m) += AtRows(problem, m, values.col(m));
  link.Rescore(at, problem, latent_variances);
  const Matrix pulls = values * precisions_.asDiagonal();
  at.loss += pulls.cwiseProduct(values).sum() / 2;
  // A row's latent also moves the effects.
  for (Index m = 0; m < values.cols(); ++m) {
    const Vector left =
        Sums(problem, m, problem.weights.cwiseProduct(at.scores.col(m))) - pulls.col(m);
    at.scores.col(m) -= AtRows(problem, m, left.cwiseQuotient(posterior_.col(m)))
                            .cwiseProduct(curvatures_.col(m).cwiseQuotient(problem.weights));
  }
  at.ChainScores();
}

void RandomEffects::Update(const Problem& problem, const Link& link, const Matrix& latent_variances,
                           Evaluation& at) {
  if (empty()) return;
  const bool tune = !curvatures_.isZero(0);
  const Matrix latents = Multiply(at.features, link.coefficients);
  Matrix values = Values(problem, latents);
  link.Rescore(at, problem, latent_variances);
  curvatures_ = problem.weights.asDiagonal() * link.Curvatures(at);
  for (Index m = 0; m < values.cols(); ++m) {
    Array total;
    Array longest = Array::Constant(values.rows(), kLongestEffectStep);
    if (designs_.empty()) {
      total = GroupSums(curvatures_.col(m), problem.groups);
    } else {
      const Spectrum spectrum(WeightedGram(problem.covariates.design, curvatures_.col(m)));
      values.col(m) = Multiply(spectrum.vectors.transpose(), Multiply(axes_[m], values.col(m)));
      axes_[m] = spectrum.vectors;
      designs_[m] = Multiply(problem.covariates.design, axes_[m]);
      total = spectrum.values.cwiseMax(0);
      longest /= (total / curvatures_.col(m).sum()).sqrt() + 1e-6;
    }
    const Array scores = Sums(problem, m, problem.weights.cwiseProduct(at.scores.col(m)));
    const Array alone =
        values.col(m).array() + (scores / (total + 1e-200)).max(-longest).min(longest);
    for (int round = 0; tune && round < 4; ++round) {
      const Array kept = total / (total + precisions_(m));
      // Effects that are switched off must stay near enough to come back.
      precisions_(m) = std::max(
          std::min(kept.sum() / ((kept * alone).square().sum() + 1e-200), 100 * total.maxCoeff()),
          1e-3);
    }
    posterior_.col(m) = total + precisions_(m);
    const Array followed = Sums(problem, m, curvatures_.col(m).cwiseProduct(latents.col(m)));
    anchors_.col(m) = (alone * total + followed) / posterior_.col(m).array();
  }
  Rescore(problem, link, latent_variances, at);
}

double RandomEffects::Cost() const {
  return empty() ? 0 : (posterior_ * precisions_.cwiseInverse().asDiagonal()).array().log().sum();
}

Vector RandomEffects::Variances(const Problem& problem, Index latent) const {
  const Vector variances = posterior_.col(latent).cwiseInverse();
  return designs_.empty() ? TakeRows(variances, problem.groups)
                          : Multiply(designs_[latent].cwiseAbs2(), variances);
}

Matrix RandomEffects::Demeaned(const Problem& problem, Index latent, Matrix columns) const {
  if (empty()) return columns;
  const Array posterior = posterior_.col(latent);
  const Vector parts = (posterior + (precisions_(latent) * posterior).sqrt()).inverse();
  const Matrix sums = Sums(problem, latent, curvatures_.col(latent).asDiagonal() * columns);
  return columns - AtRows(problem, latent, parts.asDiagonal() * sums);
}

Matrix RandomEffects::Absorbed(const Problem& problem, const Link& link, const Evaluation& at,
                               const Matrix& x) const {
  const Index k = at.gradients.cols();
  const Index latents = precisions_.size();
  const Index count = posterior_.rows();
  Matrix absorbed(latents * count, x.cols() * k);
  if (empty()) return absorbed;
  // By the rows' present information, or more could be taken than they hold. A law's latents
  // inform about each other, so they are taken together.
  Index first = 0;
  for (std::size_t t = 0; t < link.laws.size(); ++t) {
    const Index size = link.laws[t]->latents();
    // The slopes along each direction, and then a unit change in each latent.
    Matrix changes = Matrix::Zero(x.rows(), (k + size) * size);
    for (Index a = 0; a < k; ++a)
      changes.middleCols(a * size, size) = at.slopes.middleCols(a * latents + first, size);
    for (Index m = 0; m < size; ++m) changes.col((k + m) * size + m).setOnes();
    const Matrix informed =
        problem.weights.asDiagonal() * link.laws[t]->FisherProduct(at.conditions[t], changes);
    Matrix sums(size * count, absorbed.cols());
    for (Index c = 0; c < k * size; ++c) {
      const Matrix own = Sums(problem, first + c % size, informed.col(c).asDiagonal() * x);
      for (Index j = 0; j < x.cols(); ++j)
        sums.col(j * k + c / size).segment(c % size * count, count) = own.col(j);
    }
    absorbed.middleRows(first * count, size * count) =
        InPosteriorUnits(problem, first, informed.rightCols(size * size), std::move(sums));
    first += size;
  }
  return absorbed;
}

Matrix RandomEffects::InPosteriorUnits(const Problem& problem, Index first,
                                       const Matrix& information, Matrix sums) const {
  const Index count = posterior_.rows();
  const Index size = sums.rows() / count;
  if (designs_.empty()) {
    // Cholesky's elimination, for all groups at once.
    Matrix left = GroupSums(information, problem.groups);
    for (Index m = 0; m < size; ++m) {
      const Vector inverse =
          (left.col(m * size + m).array().max(0.0) + precisions_(first + m)).rsqrt();
      sums.middleRows(m * count, count).array().colwise() *= inverse.array();
      for (Index n = m + 1; n < size; ++n) {
        const Vector reach = left.col(m * size + n).cwiseProduct(inverse);
        sums.middleRows(n * count, count) -= reach.asDiagonal() * sums.middleRows(m * count, count);
        for (Index o = n; o < size; ++o)
          left.col(n * size + o) -=
              reach.cwiseProduct(inverse).cwiseProduct(left.col(m * size + o));
      }
    }
    return sums;
  }
  Matrix precision = Matrix::Zero(sums.rows(), sums.rows());
  for (Index m = 0; m < size; ++m) {
    for (Index n = 0; n <= m; ++n) {
      precision.block(m * count, n * count, count, count) =
          WeightedProduct(designs_[first + m], information.col(m * size + n), designs_[first + n]);
    }
    precision.diagonal().segment(m * count, count).array() += precisions_(first + m);
  }
  return Cholesky(precision, 1e-12 * precision.trace()).Whiten(sums.transpose()).transpose();
}

Matrix RandomEffects::RowScores(const Problem& problem, const Link& link, const Evaluation& at,
                                const Matrix& x) const {
  const Index k = at.gradients.cols();
  const Index latents = link.coefficients.cols();
  Matrix scores = Matrix::Zero(x.rows(), x.cols() * k);
  for (Index c = 0; c < k * latents; ++c) {
    const Index m = c % latents;
    Matrix moves = at.slopes.col(c).asDiagonal() * x;
    const Matrix sums = Sums(problem, m, curvatures_.col(m).asDiagonal() * moves);
    moves -= AtRows(problem, m, posterior_.col(m).cwiseInverse().asDiagonal() * sums);
    const Vector own = problem.weights.cwiseProduct(at.scores.col(m));
    for (Index j = 0; j < x.cols(); ++j)
      scores.col(j * k + c / latents) += own.cwiseProduct(moves.col(j));
  }
  return scores;
}

}  // namespace lsgdr::adaptive
