#include "adaptive/intercepts.h"

#include <algorithm>

#include "statistics/groups.h"

namespace lsgdr::adaptive {

Intercepts::Intercepts(const Problem& problem, const Link& link) {
  if (!problem.has_intercepts) return;
  const Index latents = link.coefficients.cols();
  // Groups differ more in their locations than in the logs of their scales.
  precisions_ =
      Vector::NullaryExpr(latents, [&](Index m) { return link.AveragesOver(m) ? 1.0 : 20.0; });
  shares_.setZero(problem.count(), latents);
  anchors_.setZero(CountGroups(problem.groups, problem.count()), latents);
}

Matrix Intercepts::Values(const Problem& problem, const Matrix& latents) const {
  return anchors_ - GroupSums(shares_.cwiseProduct(latents), problem.groups);
}

void Intercepts::Rescore(const Problem& problem, const Link& link, const Matrix& latent_variances,
                         Evaluation& at) const {
  if (empty()) return link.Rescore(at, problem, latent_variances);
  at.latents = Multiply(at.features, link.coefficients);
  const Matrix values = Values(problem, at.latents);
  at.latents += TakeRows(values, problem.groups);
  link.Rescore(at, problem, latent_variances);
  const Matrix pulls = values * precisions_.asDiagonal();
  at.loss += pulls.cwiseProduct(values).sum() / 2;
  // A row's latent also moves its group's intercept.
  const Matrix left = GroupSums(problem.weights.asDiagonal() * at.scores, problem.groups) - pulls;
  at.scores -= problem.weights.cwiseInverse().asDiagonal() *
               shares_.cwiseProduct(TakeRows(left, problem.groups));
  at.ChainScores();
}

void Intercepts::Update(const Problem& problem, const Link& link, const Matrix& latent_variances,
                        Evaluation& at) {
  if (empty()) return;
  const bool tune = posterior_.size() > 0;
  const Matrix latents = Multiply(at.features, link.coefficients);
  Matrix values = Values(problem, latents);
  link.Rescore(at, problem, latent_variances);
  const Matrix curvatures = problem.weights.asDiagonal() * link.Curvatures(at);
  const Matrix totals = GroupSums(curvatures, problem.groups);
  const Matrix scores = GroupSums(problem.weights.asDiagonal() * at.scores, problem.groups);
  posterior_.resize(totals.rows(), totals.cols());
  for (Index m = 0; m < totals.cols(); ++m) {
    const Array total = totals.col(m);
    const Array step = (scores.col(m).array() / (total + 1e-200)).max(-2.0).min(2.0);
    const Array alone = values.col(m).array() + step;
    for (int round = 0; tune && round < 4; ++round) {
      const Array kept = total / (total + precisions_(m));
      // Intercepts that are switched off must stay near enough to come back.
      precisions_(m) = std::max(
          std::min(kept.sum() / ((kept * alone).square().sum() + 1e-200), 100 * total.maxCoeff()),
          1e-3);
    }
    posterior_.col(m) = total + precisions_(m);
    values.col(m) = alone * total / posterior_.col(m).array();
  }
  shares_ = curvatures.cwiseQuotient(TakeRows(posterior_, problem.groups));
  anchors_ = values + GroupSums(shares_.cwiseProduct(latents), problem.groups);
  Rescore(problem, link, latent_variances, at);
}

double Intercepts::Cost() const {
  return empty() ? 0 : (posterior_ * precisions_.cwiseInverse().asDiagonal()).array().log().sum();
}

Vector Intercepts::Variances(const Problem& problem, Index latent) const {
  return TakeRows(posterior_.col(latent), problem.groups).cwiseInverse();
}

Matrix Intercepts::Demeaned(const Problem& problem, Index latent, Matrix columns) const {
  if (empty()) return columns;
  const Vector parts =
      (1 + (precisions_(latent) / posterior_.col(latent).array()).sqrt()).inverse();
  const Matrix means = GroupSums(shares_.col(latent).asDiagonal() * columns, problem.groups);
  return columns - TakeRows(Matrix(parts.asDiagonal() * means), problem.groups);
}

Matrix Intercepts::Absorbed(const Problem& problem, const Link& link, const Evaluation& at,
                            const Matrix& x) const {
  const Index k = at.gradients.cols();
  const Index latents = precisions_.size();
  const Index groups = posterior_.rows();
  Matrix absorbed(latents * groups, x.cols() * k);
  if (empty()) return absorbed;
  // Not those of the last update, or more could be taken than the rows now hold.
  const Matrix curvatures = problem.weights.asDiagonal() * link.Curvatures(at);
  const Matrix totals = GroupSums(curvatures, problem.groups);
  for (Index c = 0; c < k * latents; ++c) {
    const Index m = c % latents;
    const Vector slopes = curvatures.col(m).cwiseProduct(at.slopes.col(c));
    const Matrix sums = GroupSums(slopes.asDiagonal() * x, problem.groups);
    for (Index j = 0; j < x.cols(); ++j) {
      absorbed.col(j * k + c / latents).segment(m * groups, groups) =
          sums.col(j).array() * (totals.col(m).array() + precisions_(m)).rsqrt();
    }
  }
  return absorbed;
}

}  // namespace lsgdr::adaptive
