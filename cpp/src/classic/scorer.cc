#include "classic/scorer.h"

#include <algorithm>
#include <cmath>

#include "classic/ridge.h"

namespace lsgdr::classic {
namespace {

constexpr Index kScorerCentres = 60;
// As a share of the Bayesian information criterion's log(rows).
constexpr double kLoadingCost = 0.8;

}  // namespace

SubspaceScorer::SubspaceScorer(const Rows& rows, const Matrix& responses, std::uint64_t seed,
                               Context& context)
    : rows_(rows),
      context_(context),
      responses_(Multiply(responses, Whitener(MeanSquare(responses, rows.weights), 1e-8))) {
  Random random(seed, 3);
  centres_ = Thin(rows, kScorerCentres, random).x;
}

double SubspaceScorer::Score(const Matrix& directions) const {
  const Matrix points = Multiply(rows_.x, directions);
  const Matrix centres = Multiply(centres_, directions);
  const double distance = std::sqrt(static_cast<double>(directions.cols()));
  double best = 0;
  for (const double width : {0.6, 1.8}) {
    const KernelRidge ridge(points, rows_.weights, responses_, centres, width * distance, context_);
    best = std::min(best, ridge.LogUnexplained(rows_.effective()));
  }
  return best;
}

Index SubspaceScorer::ChooseDimension(const std::function<Matrix(Index)>& directions,
                                      Archive& details) const {
  const Index rank = rows_.x.cols();
  const double rows = rows_.effective();
  const Index most = std::min(rank, kMostChosen);
  Vector scores = Vector::Zero(most + 1);
  Index best = 1;
  Index k = 1;
  for (; k <= std::min(most, best + 2); ++k) {
    scores(k) = rows * Score(directions(k)) +
                kLoadingCost * static_cast<double>(k * (2 * rank - k - 1)) / 2 * std::log(rows);
    if (scores(k) < scores(best)) best = k;
    context_.Progress(static_cast<double>(k) / static_cast<double>(best + 3));
  }
  details.Set("dimension_scores", scores.head(k));
  return best;
}

}  // namespace lsgdr::classic
