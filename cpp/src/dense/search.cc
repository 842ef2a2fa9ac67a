#include "dense/search.h"

#include <algorithm>
#include <utility>

#include "adaptive/search.h"
#include "dense/starts.h"

namespace lsgdr::dense {
namespace {

using adaptive::kNoRival;

constexpr int kTrialRounds = 4;
constexpr int kMostRounds = 20;
// Starts after the first are tried if they gain this much.
constexpr double kPromisingGain = 6;
// Standardised inputs do not depend on their units, so the inputs as they are must gain this much.
constexpr double kUnitsMargin = 2;
// A smaller fit is only iterated if its score is this near to the best.
constexpr double kWithinReach = 30;

Matrix Beside(const Matrix& left, const Matrix& right) {
  if (left.cols() == 0) return right;
  Matrix both(right.rows(), left.cols() + right.cols());
  both << left, right;
  return both;
}

// Iterates to the end, under the best family of laws.
Fit Finish(const Propagation& propagation, Fit fit) {
  return propagation.Iterate(propagation.Race(std::move(fit)), kMostRounds, kNoRival);
}

Fit Grown(const Propagation& propagation, const Fit& fit, double rival) {
  Fit best;
  for (const Start& start : NextStarts(propagation, fit)) {
    if (best.score < kNoRival &&
        (start.gain < kPromisingGain ||
         best.score < std::min(rival, fit.dimension() > 0 ? fit.score : 0) - kWithinReach))
      break;
    Indices singles = fit.singles;
    singles.insert(singles.end(), start.singles.begin(), start.singles.end());
    Fit next = propagation.Iterate(
        propagation.Begin(Beside(RegressedResponses(fit), start.working), singles, fit.family),
        kTrialRounds, std::min(rival, best.score));
    if (next.score < best.score) best = std::move(next);
  }
  if (best.score < rival + kWithinReach) best = Finish(propagation, std::move(best));
  return best;
}

// Without the least informative direction.
Fit Shrunk(const Propagation& propagation, const Fit& fit, double rival) {
  const adaptive::Problem& problem = propagation.problem();
  const Matrix gradients =
      fit.link.link.Evaluate(fit.z, problem, fit.link.latent_variances).gradients;
  const Matrix axes = Spectrum(WeightedGram(gradients, problem.weights)).vectors;
  Fit smaller = propagation.Begin(Multiply(fit.working, axes.leftCols(axes.cols() - 1)),
                                  fit.singles, fit.family);
  if (smaller.score < rival + kWithinReach) smaller = Finish(propagation, std::move(smaller));
  return smaller;
}

Fit First(const Propagation& propagation, Index most) {
  const Start start = LinearStart(propagation.shrinkage(), propagation.problem().responses, most);
  if (start.working.cols() == 1) return Grown(propagation, {}, kNoRival);
  const Fit fit = propagation.Begin(start.working, {}, 0);
  if (fit.score == kNoRival) return Grown(propagation, {}, kNoRival);
  return Finish(propagation, propagation.Iterate(fit, kTrialRounds, kNoRival));
}

Vector Scores(const std::vector<Fit>& found) {
  Vector scores = Vector::NullaryExpr(static_cast<Index>(found.size()),
                                      [&](Index k) { return found[k].score; });
  const double least = scores.minCoeff();
  const double misfit = adaptive::MisfitCharge(least);
  // A number of directions that could not be fitted must not win, and must be finite.
  const double failed =
      std::max(least, 0.0) + misfit * static_cast<double>(scores.size()) + kWithinReach;
  for (Index k = 0; k < scores.size(); ++k)
    scores(k) = scores(k) < kNoRival ? scores(k) + misfit * static_cast<double>(k) : failed;
  return scores;
}

}  // namespace

Components ChooseUnits(std::vector<Components> choices) {
  const auto gain = [](const Components& components) {
    const Sample& sample = *components.sample;
    return LinearStart(Shrinkage(components), TargetTypeOf(sample.schema()).Features(sample),
                       adaptive::kMostDirections)
        .gain;
  };
  const bool second = choices.size() > 1 && gain(choices[1]) > gain(choices[0]) + kUnitsMargin;
  return std::move(choices[second ? 1 : 0]);
}

Findings Search(Propagation& propagation, Index components) {
  const bool asked = components != kAuto;
  const Index most =
      std::min({asked ? components : adaptive::kMostDirections, adaptive::kMostDirections,
                propagation.shrinkage().components().rank()});
  Context& context = propagation.problem().context;
  Fit first = First(propagation, most);
  if (first.score < kNoRival &&
      (propagation.problem().y.cols() > 1 || !propagation.problem().groups.empty())) {
    propagation.Temper(first);
    first = Finish(propagation, propagation.Begin(RegressedResponses(first), first.singles, 0));
  }
  if (first.score == kNoRival) return {};
  context.Progress(0.4);

  std::vector<Fit> found(first.dimension());
  found.back() = std::move(first);
  const auto best = [&] {
    Index lowest = 0;
    Scores(found).minCoeff(&lowest);
    return lowest;
  };
  for (auto k = static_cast<Index>(found.size()) - 1; k > 0 && found[k].score < kNoRival; --k)
    found[k - 1] = Shrunk(propagation, found[k], found[best()].score);
  for (double left = 0.3; static_cast<Index>(found.size()) < most &&
                          (asked || best() + 1 == static_cast<Index>(found.size()));
       left /= 2) {
    const bool needed = asked && static_cast<Index>(found.size()) + 1 == most;
    Fit larger = Grown(propagation, found.back(), needed ? kNoRival : found.back().score);
    if (larger.score == kNoRival) break;
    // One more direction cannot make the others cheaper.
    larger.score =
        std::max(larger.score, found.back().score + larger.held_out - found.back().held_out);
    found.push_back(std::move(larger));
    context.Progress(1 - left);
  }
  return {Scores(found), std::move(asked ? found.back() : found[best()])};
}

}  // namespace lsgdr::dense
