#include "dense/search.h"

#include <algorithm>
#include <string>
#include <utility>

#include "dense/starts.h"

namespace lsgdr::dense {
namespace {

using adaptive::kNoRival;

// Of propagation: to compare starts, and to finish.
constexpr int kTrialRounds = 4;
constexpr int kMostRounds = 20;
// Starts after the first are tried if they gain this much.
constexpr double kPromisingGain = 6;
// Standardised inputs do not depend on their units, so the inputs as they are must gain this much.
constexpr double kUnitsMargin = 2;
// A fit is only iterated to the end if its score is this near to its rival's.
constexpr double kWithinReach = 30;

Matrix Beside(const Matrix& left, const Matrix& right) {
  if (left.cols() == 0) return right;
  Matrix both(right.rows(), left.cols() + right.cols());
  both << left, right;
  return both;
}

// The prior under which all inputs matter a little, as SearchDimensions takes it.
class DensePrior {
 public:
  DensePrior(Propagation& propagation, Index most) : propagation_(propagation), most_(most) {}

  Fit First() {
    const adaptive::Problem& problem = propagation_.problem();
    const Start start = LinearStart(propagation_.shrinkage(), problem.responses, most_);
    Fit fit = start.working.cols() > 1 ? propagation_.Begin(start.working, {}, 0) : Fit();
    fit = fit.score < kNoRival
              ? Finish(start.name, propagation_.Iterate(fit, kTrialRounds, kNoRival), kNoRival)
              : Larger({}, kNoRival);
    if (fit.score == kNoRival || (problem.y.cols() == 1 && problem.groups.empty())) return fit;
    propagation_.Temper(fit);
    return Finish("tempered", propagation_.Begin(RegressedResponses(fit), fit.singles, 0),
                  kNoRival);
  }

  // Without the least informative direction.
  Fit Smaller(const Fit& fit, double rival) {
    const adaptive::Problem& problem = propagation_.problem();
    const Matrix gradients =
        fit.link.link.Evaluate(fit.z, problem, fit.link.latent_variances).gradients;
    const Matrix axes = Spectrum(WeightedGram(gradients, problem.weights)).vectors;
    const Matrix working = Multiply(fit.working, axes.leftCols(axes.cols() - 1));
    return Finish("one fewer", propagation_.Begin(working, fit.singles, fit.family), rival);
  }

  Fit Larger(const Fit& fit, double rival) {
    Fit best;
    const char* name = "";
    const double ample = std::min(rival, fit.dimension() > 0 ? fit.score : 0) - kWithinReach;
    for (const Start& start : NextStarts(propagation_, fit)) {
      if (best.score < kNoRival && (start.gain < kPromisingGain || best.score < ample)) break;
      Indices singles = fit.singles;
      singles.insert(singles.end(), start.singles.begin(), start.singles.end());
      Fit next = propagation_.Iterate(
          propagation_.Begin(Beside(RegressedResponses(fit), start.working), singles, fit.family),
          kTrialRounds, std::min(rival, best.score));
      if (next.score < best.score) best = std::move(next), name = start.name;
    }
    best = Finish(name, std::move(best), rival);
    // One more direction cannot make the others cheaper.
    if (fit.dimension() > 0)
      best.score = std::max(best.score, fit.score + best.held_out - fit.held_out);
    return best;
  }

  const std::string& trace() const { return trace_; }

 private:
  // Iterates to the end under the best family of laws, if the fit may still beat its rival.
  Fit Finish(const char* start, Fit fit, double rival) {
    if (fit.score < rival + kWithinReach)
      fit = propagation_.Iterate(propagation_.Race(std::move(fit)), kMostRounds, kNoRival);
    const Index inputs = propagation_.shrinkage().components().axes.rows();
    if (fit.score < kNoRival) trace_ += TraceLine(start, fit.link, inputs, fit.score);
    return fit;
  }

  Propagation& propagation_;
  Index most_;
  std::string trace_;
};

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

Findings Search(Propagation& propagation, Index asked) {
  const adaptive::Problem& problem = propagation.problem();
  const Index most =
      std::min({asked == kAuto ? adaptive::kMostDirections : asked, adaptive::kMostDirections,
                propagation.shrinkage().components().rank()});
  DensePrior prior(propagation, most);
  const auto path = adaptive::SearchDimensions(prior, asked, most, problem.context, 0.9);
  if (path.size() == 0) return {};
  std::vector<Vector> gains;
  gains.reserve(path.fits.size());
  for (const Fit& fit : path.fits)
    gains.push_back(fit.score < kNoRival ? SetGains(problem.WithWhiteInputs(fit.z), fit.link)
                                         : Vector());
  return {{path.Scores(), GapErrors(problem, gains, path.Best()), prior.trace()},
          path.Chosen(asked)};
}

}  // namespace lsgdr::dense
