#include "adaptive/misfit.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "learning/target_features.h"

namespace lsgdr::adaptive {
namespace {

constexpr Index kNeighbours = 5;
// Correlations fall slowly with distance: those neighbours hold about half of their sum.
constexpr double kFartherRows = 2;
constexpr Index kMostQueries = 1024;
constexpr Index kQueriesAtOnce = 64;
// In standard errors.
constexpr double kBeyondChance = 2.5;
constexpr double kHint = 1;
// Over what chance gives to a chi-squared statistic. Such laws pay far more for their latents.
constexpr double kMostShapeGain = 25;
// A sharp fit hides much of its misfit, so any that shows counts as at least this.
constexpr double kLeastEffect = 2.5;

// Of the residuals of the nearest rows, but for the row's `own`.
double NeighbourSum(const Eigen::Ref<const Vector>& distances, const Vector& residuals,
                    double own) {
  // Rows that tie with the last neighbour, as on a grid, all count. Their order follows y.
  const auto reach = [](double last) { return last * (1 + 1e-6) + 1e-9; };
  // The farthest of the nearest rows in several parts is beyond all of the neighbours.
  double bound = 0;
  for (Index part = 0; part <= kNeighbours; ++part) {
    const Index size = distances.size() / (kNeighbours + 1);
    bound = std::max(bound, reach(distances.segment(part * size, size).minCoeff()));
  }
  std::vector<std::pair<double, double>> near;
  near.reserve(distances.size());
  for (Index i = 0; i < distances.size(); ++i) {
    if (distances(i) <= bound) near.emplace_back(distances(i), residuals(i));
  }
  std::nth_element(near.begin(), near.begin() + kNeighbours, near.end());
  const double last = reach(near[kNeighbours].first);
  double sum = -own;
  double count = -1;
  for (const auto& [distance, residual] : near) {
    if (distance <= last) sum += residual, ++count;
  }
  return sum * static_cast<double>(kNeighbours) / count;
}

}  // namespace

Misfit MeasureMisfit(const Problem& problem, const Candidate& candidate) {
  const Evaluation at = candidate.Evaluate(problem);
  return MeasureMisfit(
      problem, candidate.inputs,
      at.scores.col(0).array() * candidate.link.Curvatures(at).col(0).array().rsqrt());
}

Misfit MeasureMisfit(const Problem& problem, const Indices& columns, const Array& scores) {
  const Index rows = problem.count();
  if (rows < 4 * kNeighbours) return {};
  const Vector residuals =
      problem.weights.cwiseProduct(Centred(scores.max(-3.0).min(3.0), problem.weights));
  const Matrix x = TakeColumns(problem.x, columns);
  const Index queries = std::min(rows, kMostQueries);
  Vector products(queries);
  Vector squares(queries);
  problem.context.ParallelFor((queries + kQueriesAtOnce - 1) / kQueriesAtOnce, [&](Index task) {
    const Index first = task * kQueriesAtOnce;
    Indices asked = Range(std::min(kQueriesAtOnce, queries - first), first);
    for (Index& row : asked) row = row * rows / queries;
    const Matrix distances = SquaredDistances(x, TakeRows(x, asked));
    for (Index q = 0; q < distances.cols(); ++q) {
      const double own = residuals(asked[q]);
      products(first + q) = own * NeighbourSum(distances.col(q), residuals, own);
      squares(first + q) = own * own;
    }
  });
  // Most pairs are counted from both ends.
  const double error = std::sqrt(2.0) * (products.array() - products.mean()).matrix().norm();
  if (products.sum() <= kBeyondChance * error) return {1, products.sum() > kHint * error};
  return {std::max(1 + kFartherRows * products.sum() / squares.sum(), kLeastEffect)};
}

bool ResidualsKeepTheirShape(const Problem& problem, const Candidate& candidate) {
  const Link& link = candidate.link;
  if (!problem.target.IsOneNumber(problem) || problem.has_random_effects() || !link.AveragesOver(0))
    return false;
  const Vector& weights = problem.weights;
  const Matrix features = link.basis.Features(Multiply(problem.x, candidate.directions));
  const Matrix summaries = link.Summaries(Multiply(features, link.coefficients));
  const Vector residuals = (problem.y - summaries.col(0)).cwiseQuotient(summaries.col(1));
  if (!residuals.allFinite()) return false;
  const Matrix shapes = Decorrelated(RankFeatures(residuals, weights, 7), weights, 0.02);
  const Matrix smooth =
      Decorrelated(features.leftCols(link.basis.Start(Basis::kGroups - 1)), weights, 1e-4);
  const Matrix products = WeightedProduct(smooth, weights, shapes);
  return products.squaredNorm() / problem.rows() <
         static_cast<double>(products.size()) + kMostShapeGain;
}

}  // namespace lsgdr::adaptive
