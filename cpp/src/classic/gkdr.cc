// gKDR's matrix is the gradient outer product of a kernel ridge regression, whose responses are
// the features of a kernel on y.
#include <algorithm>
#include <cmath>
#include <map>
#include <vector>

#include "classic/responses.h"
#include "classic/ridge.h"
#include "classic/scorer.h"
#include "linalg/interrupt.h"
#include "lsgdr/classic/kernel.h"
#include "runtime/require.h"

namespace lsgdr {
namespace classic {
namespace {

// Below this, rounding in the distances can leave a kernel matrix indefinite.
constexpr double kLeastSigma = 0.01;

struct Candidate {
  double sigma;
  double epsilon;
  Spectrum spectrum;
};

void RequireScale(const char* name, double value, double least) {
  Require(value == 0 || (value >= least && value <= 1e6), name, " is ", value,
          ", but must be from ", least, " to 1e6, or left to its default.");
}

std::vector<Candidate> FitGrid(const Rows& rows, const Matrix& responses, const Matrix& centres,
                               const GkdrOptions& options, Context& context) {
  const double distance = std::max(MedianDistance(rows.x), 2 * kLeastSigma);
  std::vector<double> sigmas{distance / 2, distance, 2 * distance};
  std::vector<double> epsilons{1e-2, 1e-3, 1e-4};
  if (options.sigma > 0) sigmas = {options.sigma};
  if (options.epsilon > 0) epsilons = {options.epsilon};
  std::vector<Candidate> candidates;
  for (const double sigma : sigmas) {
    const KernelRidge ridge(rows.x, rows.weights, responses, centres, sigma, context);
    for (const double epsilon : epsilons) {
      candidates.push_back(
          {sigma, epsilon, Spectrum(ridge.GradientOuterProduct(epsilon, context))});
      context.Progress(static_cast<double>(candidates.size()) /
                       static_cast<double>(sigmas.size() * epsilons.size()));
    }
  }
  return candidates;
}

// Scores that differ by rounding alone, as all do for k = d, leave the earlier candidate.
const Candidate& Best(const std::vector<Candidate>& candidates, Index k,
                      const SubspaceScorer& scorer) {
  const Candidate* best = &candidates.front();
  double least = INFINITY;
  for (const Candidate& candidate : candidates) {
    const double score = scorer.Score(candidate.spectrum.vectors.leftCols(k));
    if (score > least - 1e-6) continue;
    least = score;
    best = &candidate;
  }
  return *best;
}

Projection FitGkdr(const Data& source, const GkdrOptions& options, Context& context) {
  const Method method{"gkdr", "GKDR", 500};
  RequireScale("sigma", options.sigma, kLeastSigma);
  RequireScale("sigma_y", options.sigma_y, 1e-3);
  RequireScale("epsilon", options.epsilon, 1e-9);
  const WhitenedData data = WhitenedData::Load(method, source, options, options.centres, context);
  RequireRoomForCentres(options.centres, data.all.count(), 40);
  const Rows& tuning = data.tuning;
  const double sigma_y = options.sigma_y > 0 ? options.sigma_y : MedianDistance(tuning.y);
  Random random(options.seed);
  context.Stage(data.thinned() ? 0.3 : 0.7);
  const std::vector<Candidate> candidates =
      FitGrid(tuning, KernelResponses(data, tuning, sigma_y, options.seed),
              Thin(tuning, options.centres, random).x, options, context);

  context.Stage(data.thinned() ? 0.4 : 1);
  const SubspaceScorer scorer(tuning, DensityResponses(tuning), options.seed, context);
  Archive details;
  Index components = options.components;
  if (components == kAuto) {
    components = scorer.ChooseDimension(
        [&](Index k) -> Matrix { return Best(candidates, k, scorer).spectrum.vectors.leftCols(k); },
        details);
  }
  Candidate best = Best(candidates, std::min(components, data.whitening.rank()), scorer);
  if (data.thinned()) {
    context.Stage(1);
    const KernelRidge ridge(data.all.x, data.all.weights,
                            KernelResponses(data, data.all, sigma_y, options.seed),
                            Thin(data.all, options.centres, random).x, best.sigma, context);
    context.Progress(0.6);
    best.spectrum = Spectrum(ridge.GradientOuterProduct(best.epsilon, context));
  }
  details.SetNumber("sigma", best.sigma);
  details.SetNumber("sigma_y", tuning.classes > 0 ? 0 : sigma_y);
  details.SetNumber("epsilon", best.epsilon);
  return data.whitening.Finish(method, best.spectrum, components, details);
}

}  // namespace
}  // namespace classic

Projection Fit(const Data& data, const GkdrOptions& options, const Execution& execution) {
  Context context(execution);
  const Interruptible interruptible(context);
  return classic::FitGkdr(data, options, context);
}

}  // namespace lsgdr
