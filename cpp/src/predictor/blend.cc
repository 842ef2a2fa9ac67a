#include "predictor/blend.h"

#include <cmath>
#include <utility>

namespace lsgdr::predictor {
namespace {

// Weights are multiples of one over this.
constexpr int kWeightSteps = 10;
// A term slows every prediction, so it must lower the error by this share.
constexpr double kTermCost = 0.002;
// The standard errors of gain that a blend pays, and that one without evidence of dependence needs
// to beat the mean.
constexpr double kCaution = 0.75;
constexpr double kClearGain = 3;

// The better of the terms on all inputs, which owe least to y, or else the last.
Index Plainest(const Problem& problem, const std::vector<Trial>& trials) {
  const auto last = static_cast<Index>(trials.size()) - 1;
  const auto error = [&](Index t) { return problem.Error(trials[t].fitted.held_out); };
  return last > 0 && trials[last - 1].role == kLinear && error(last - 1) < error(last) ? last - 1
                                                                                       : last;
}

// The weights with the least error, on a grid over the simplex. A blend pays for part of the
// uncertainty of its gain over the plainest term.
Vector ChooseWeights(const Problem& problem, const std::vector<Trial>& trials) {
  const auto count = static_cast<Index>(trials.size());
  const Matrix& targets = problem.checked_targets;
  Matrix products(targets.rows(), count * count);
  for (Index pair = 0; pair < products.cols(); ++pair) {
    products.col(pair) = (targets - trials[pair / count].fitted.held_out)
                             .cwiseProduct(targets - trials[pair % count].fitted.held_out)
                             .rowwise()
                             .sum();
  }
  const auto losses = [&](const Vector& weights) -> Vector {
    const auto terms = static_cast<double>((weights.array() > 0).count());
    return std::exp(kTermCost * terms) * Multiply(products, Gram(weights).reshaped());
  };
  Vector best = Vector::Unit(count, Plainest(problem, trials));
  const Vector plain = losses(best);
  double most = 0;
  Vector steps = Vector::Zero(count);
  // The steps of all terms but the first count up like digits, and the first takes what is left.
  for (Index digit = 0; digit < count;) {
    steps(0) = kWeightSteps - steps.tail(count - 1).sum();
    if (steps(0) >= 0) {
      const double gain = problem.LowerBound(plain - losses(steps / kWeightSteps), kCaution);
      if (gain > most) {
        most = gain;
        best = steps / kWeightSteps;
      }
    }
    for (digit = 1; digit < count && ++steps(digit) > kWeightSteps; ++digit) steps(digit) = 0;
  }
  return best;
}

bool BeatsTheMean(const Problem& problem, const Matrix& held_out) {
  const Matrix& targets = problem.checked_targets;
  return 0 < problem.LowerBound(
                 targets.rowwise().squaredNorm() - (targets - held_out).rowwise().squaredNorm(),
                 kClearGain);
}

}  // namespace

Blend ChooseBlend(const Problem& problem, std::vector<Trial> trials, bool maybe_independent) {
  Blend constant;
  constant.held_out = 0 * problem.checked_targets;
  if (trials.empty()) return constant;
  const Vector weights = ChooseWeights(problem, trials);
  Blend blend = constant;
  for (Index t = 0; t < weights.size(); ++t) {
    if (weights(t) == 0) continue;
    blend.held_out += weights(t) * trials[t].fitted.held_out;
    blend.shares(trials[t].role) = weights(t);
    blend.terms.push_back(std::move(trials[t]));
  }
  if (maybe_independent && !BeatsTheMean(problem, blend.held_out)) return constant;
  return blend;
}

}  // namespace lsgdr::predictor
