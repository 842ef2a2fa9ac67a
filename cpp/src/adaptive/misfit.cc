#include "adaptive/misfit.h"

#include <algorithm>
#include <cmath>

namespace lsgdr::adaptive {
namespace {

constexpr Index kNeighbours = 5;
// Correlations fall slowly with distance: those neighbours hold about half of their sum.
constexpr double kFartherRows = 2;
constexpr Index kMostQueries = 1024;
constexpr Index kQueriesAtOnce = 64;
// In standard errors.
constexpr double kBeyondChance = 3.5;

}  // namespace

double NeighbourEffect(const Problem& problem, const Candidate& candidate) {
  const Index rows = problem.count();
  if (rows < 4 * kNeighbours) return 1;
  const Evaluation at = candidate.Evaluate(problem);
  const Array scores =
      at.scores.col(0).array() * candidate.link.Curvatures(at).col(0).array().rsqrt();
  const Vector residuals =
      problem.weights.cwiseProduct(Centred(scores.max(-3.0).min(3.0), problem.weights));
  const Matrix x = TakeColumns(problem.x, candidate.inputs);
  const Index queries = std::min(rows, kMostQueries);
  Vector products(queries);
  Vector squares(queries);
  problem.context.ParallelFor((queries + kQueriesAtOnce - 1) / kQueriesAtOnce, [&](Index task) {
    const Index first = task * kQueriesAtOnce;
    Indices asked = Range(std::min(kQueriesAtOnce, queries - first), first);
    for (Index& row : asked) row = row * rows / queries;
    const Matrix distances = SquaredDistances(x, TakeRows(x, asked));
    Vector sorted;
    for (Index q = 0; q < distances.cols(); ++q) {
      sorted = distances.col(q);
      std::nth_element(sorted.begin(), sorted.begin() + kNeighbours, sorted.end());
      // Rows that tie with the last neighbour, as on a grid, all count. Their order follows y.
      const double reach = sorted(kNeighbours) * (1 + 1e-6) + 1e-9;
      const Vector near = (distances.col(q).array() <= reach).cast<double>();
      const double own = residuals(asked[q]);
      products(first + q) =
          own * (near.dot(residuals) - own) * static_cast<double>(kNeighbours) / (near.sum() - 1);
      squares(first + q) = own * own;
    }
  });
  // Most pairs are counted from both ends.
  const double error = std::sqrt(2.0) * (products.array() - products.mean()).matrix().norm();
  return products.sum() > kBeyondChance * error ? 1 + kFartherRows * products.sum() / squares.sum()
                                                : 1;
}

}  // namespace lsgdr::adaptive
