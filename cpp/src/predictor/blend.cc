#include "predictor/blend.h"

#include <cmath>
#include <utility>

namespace lsgdr::predictor {
namespace {

// Weights are multiples of one over this.
constexpr int kWeightSteps = 10;
// A term slows every prediction, so it must lower the error by these shares for itself and for each
// of its centres.
constexpr double kTermCost = 0.002;
constexpr double kCentreCost = 4e-6;
// The standard errors of gain that a blend pays, and that one without evidence of dependence needs
// to beat the mean.
constexpr double kCaution = 0.4;
constexpr double kClearGain = 3;

// The better of the linear term and the kernel on all inputs, which owe least to y, or else the
// last.
Index Plainest(const Problem& problem, const std::vector<Trial>& trials) {
  auto plainest = static_cast<Index>(trials.size()) - 1;
  double least = INFINITY;
  for (std::size_t t = 0; t < trials.size(); ++t) {
    const double error = problem.Error(trials[t].fitted.held_out);
    if ((trials[t].role != kLinear && trials[t].role != kInputs) || !(error < least)) continue;
    least = error;
    plainest = static_cast<Index>(t);
  }
  return plainest;
}

// The weights with the least error, by moving some from one term to another for as long as that
// gains. A blend pays for part of the uncertainty of its gain over the plainest term.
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
  const Vector costs = Vector::NullaryExpr(count, [&](Index t) {
    return kTermCost + kCentreCost * static_cast<double>(trials[t].fitted.term.centres());
  });
  const auto losses = [&](const Vector& steps) -> Vector {
    return std::exp((steps.array() > 0).select(costs, 0).sum()) *
           Multiply(products, Gram(steps / kWeightSteps).reshaped());
  };
  Vector best = kWeightSteps * Vector::Unit(count, Plainest(problem, trials));
  const Vector plain = losses(best);
  double most = 0;
  for (Vector start = 0 * best; start != best;) {
    start = best;
    for (Index pair = 0; pair < count * count; ++pair) {
      const Index from = pair / count;
      const Index to = pair % count;
      for (Vector steps = start; from != to && steps(from) > 0;) {
        --steps(from);
        ++steps(to);
        const double gain = problem.LowerBound(plain - losses(steps), kCaution);
        if (gain > most) best = steps;
        most = std::max(most, gain);
      }
    }
  }
  return best / kWeightSteps;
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
