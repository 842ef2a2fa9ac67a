#include "predictor/blend.h"

#include <algorithm>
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
// The standard errors of gain that a blend pays.
constexpr double kCaution = 0.4;
// The best of several terms gains about this much log-likelihood by chance.
constexpr double kChanceGain = 1;

struct Entrant {
  Role role;
  const Matrix& held_out;
  Index centres;
};

// The better of the linear term and the kernel on all inputs, which owe least to y, or else the
// last.
Index Plainest(const Problem& problem, const std::vector<Entrant>& trials) {
  auto plainest = static_cast<Index>(trials.size()) - 1;
  double least = INFINITY;
  for (std::size_t t = 0; t < trials.size(); ++t) {
    const double error = problem.Error(trials[t].held_out);
    if ((trials[t].role != kLinear && trials[t].role != kInputs) || !(error < least)) continue;
    least = error;
    plainest = static_cast<Index>(t);
  }
  return plainest;
}

// The weights with the least error, by moving some from one term to another for as long as that
// gains. A blend pays for part of the uncertainty of its gain over the plainest term.
Vector ChooseWeights(const Problem& problem, const std::vector<Entrant>& trials) {
  const auto count = static_cast<Index>(trials.size());
  const Matrix& targets = problem.checked_targets;
  Matrix products(targets.rows(), count * count);
  for (Index pair = 0; pair < products.cols(); ++pair) {
    products.col(pair) = (targets - trials[pair / count].held_out)
                             .cwiseProduct(targets - trials[pair % count].held_out)
                             .rowwise()
                             .sum();
  }
  const Vector costs = Vector::NullaryExpr(count, [&](Index t) {
    return kTermCost + kCentreCost * static_cast<double>(trials[t].centres);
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

double GainOverConstant(const Problem& problem, const Matrix& held_out) {
  const Matrix& targets = problem.checked_targets;
  const double rows = problem.observed().effective_rows /
                      problem.DesignEffect(targets.rowwise().squaredNorm() -
                                           (targets - held_out).rowwise().squaredNorm());
  return rows * problem.free_targets() / 2 *
         std::log(problem.Error(0 * targets) / (problem.Error(held_out) + 1e-300));
}

}  // namespace

double Credence(double gain) { return std::max(-std::expm1(kChanceGain - gain), 0.0); }

Blend ChooseBlend(const Problem& problem, Trials& trials) {
  Blend constant;
  constant.held_out = 0 * problem.checked_targets;
  std::vector<Entrant> entrants;
  entrants.reserve(trials.terms.size() + 1);
  for (const Trial& trial : trials.terms)
    entrants.push_back({trial.role, trial.fitted.held_out, trial.fitted.term.centres()});
  if (problem.has_identity_link() && !trials.curves.terms.empty())
    entrants.push_back({trials.curves.role, trials.curves.held_out, 0});
  if (entrants.empty()) return constant;
  const Vector weights = ChooseWeights(problem, entrants);
  Blend blend = constant;
  for (std::size_t t = 0; t < entrants.size(); ++t) {
    const double weight = weights(static_cast<Index>(t));
    if (weight == 0) continue;
    blend.held_out += weight * entrants[t].held_out;
    blend.shares(entrants[t].role) = weight;
    blend.freedom +=
        weight * (t < trials.terms.size() ? trials.terms[t].slopes : trials.curves.freedom);
    if (t < trials.terms.size()) blend.terms.push_back(std::move(trials.terms[t]));
  }
  // Other families weigh the evidence in their own loss, as they are calibrated.
  if (!problem.has_identity_link()) return blend;
  blend.credence = Credence(GainOverConstant(problem, blend.held_out));
  blend.held_out *= blend.credence;
  return blend.credence > 0 ? blend : constant;
}

}  // namespace lsgdr::predictor
