#include "predictor/blend.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "predictor/all_rows.h"
#include "predictor/calibration.h"
#include "predictor/knob.h"

namespace lsgdr::predictor {
namespace {

// Weights are multiples of one over this.
constexpr int kWeightSteps = 10;
// A term slows every prediction, so it must lower the error by this share.
constexpr double kTermCost = 0.002;
// In standard errors.
constexpr double kClearGain = 3;

struct Trial {
  FittedTerm fitted;
  // Leaving out a row does not undo its part in choosing the coordinates and the kernel. This is
  // the logarithm of the factor by which that flatters the squared error.
  double optimism;
};

Trial Try(const Problem& problem, const Candidate& candidate) {
  const Coordinates& coordinates = candidate.coordinates;
  const Tuning tuning = Tune(problem, coordinates.Of(problem.sample.x), candidate.learn_scales);
  const double values = problem.sample.total_effective_rows * problem.free_targets();
  return {FitTerm(problem, coordinates, tuning),
          2 * (Knob("OPT1", 1) * tuning.freedom + Knob("OPT2", 1) * candidate.parameters / values)};
}

// The weights with the least corrected error, on a grid over the simplex.
Vector ChooseWeights(const Problem& problem, const std::vector<Trial>& trials) {
  const auto count = static_cast<Index>(trials.size());
  Matrix errors(problem.checked_targets.size(), count);
  Vector optimism(count);
  for (Index t = 0; t < count; ++t) {
    const Matrix weighted = problem.checked_shares.cwiseSqrt().asDiagonal() *
                            (problem.checked_targets - trials[t].fitted.held_out);
    errors.col(t) = weighted.reshaped();
    optimism(t) = trials[t].optimism;
  }
  const Matrix products = Gram(errors.transpose());
  Vector best = Vector::Unit(count, 0);
  double least = std::numeric_limits<double>::infinity();
  const double even = Knob("EVEN", 0) / problem.sample.effective_rows;
  for (int a = 0; a <= kWeightSteps; ++a) {
    for (int b = 0; a + b <= kWeightSteps; ++b) {
      if ((count < 2 && a > 0) || (count < 3 && b > 0)) continue;
      const std::array<int, kRoles> steps = {kWeightSteps - a - b, a, b};
      const Vector weights =
          Vector::NullaryExpr(count, [&](Index t) { return steps[t] / double{kWeightSteps}; });
      const double score = std::log(weights.dot(Multiply(products, weights).col(0)) + 1e-300) +
                           weights.dot(optimism) + even * weights.squaredNorm() +
                           kTermCost * static_cast<double>((weights.array() > 0).count());
      if (score < least) {
        least = score;
        best = weights;
      }
    }
  }
  if (Knob("PTRACE", 0))
    for (Index t = 0; t < count; ++t)
      std::printf("term %ld loo %.4f opt %.3f w %.1f\n", t, products(t, t), optimism(t), best(t));
  return best;
}

bool BeatsTheMean(const Problem& problem, const Matrix& held_out, double optimism) {
  const Matrix& targets = problem.checked_targets;
  return problem.IsPositive(targets.rowwise().squaredNorm() -
                                std::exp(optimism) * (targets - held_out).rowwise().squaredNorm(),
                            kClearGain);
}

// From encoded targets to all columns of y, in the caller's units.
Matrix InCallerUnits(const Problem& problem, const Matrix& weights) {
  if (problem.has_classes()) return weights;
  const Frame& frame = problem.sample.frame;
  Matrix expanded = Matrix::Zero(weights.rows(), frame.y_mean.size());
  for (Index t = 0; t < weights.cols(); ++t) {
    expanded.col(frame.y_columns[t]) = frame.y_scale(t) * weights.col(t);
  }
  return expanded;
}

struct Blend {
  std::vector<FittedTerm> terms;
  std::vector<Role> roles;
  Vector weights = Vector::Zero(kRoles);
  Matrix held_out;
};

Blend ChooseBlend(const Problem& problem, const std::vector<Candidate>& candidates, bool doubted) {
  if (candidates.empty()) return {};
  std::vector<Trial> trials;
  for (const Candidate& candidate : candidates) {
    trials.push_back(Try(problem, candidate));
    problem.context.Progress(static_cast<double>(trials.size()) /
                             static_cast<double>(candidates.size()));
  }
  const Vector weights = ChooseWeights(problem, trials);
  Blend blend;
  blend.held_out = 0 * problem.checked_targets;
  double optimism = 0;
  for (Index t = 0; t < weights.size(); ++t) {
    if (weights(t) == 0) continue;
    blend.held_out += weights(t) * trials[t].fitted.held_out;
    optimism += weights(t) * trials[t].optimism;
    blend.terms.push_back(std::move(trials[t].fitted));
    blend.roles.push_back(candidates[t].role);
    blend.weights(candidates[t].role) = weights(t);
  }
  return doubted && !BeatsTheMean(problem, blend.held_out, optimism) ? Blend() : blend;
}

}  // namespace

void FitBlend(const Data& data, const Problem& problem, const std::vector<Candidate>& candidates,
              bool doubted, Archive& model) {
  const Sample& sample = problem.sample;
  problem.context.Stage(sample.whole ? 1 : 0.7);
  Blend blend = ChooseBlend(problem, candidates, doubted);
  problem.context.Stage(1);
  Vector shares = problem.offsets;
  if (!sample.whole) shares += FitAllRows(data, problem, blend.terms);

  Archive part;
  part.SetIndices("columns", sample.frame.columns);
  part.Set("mean", TakeRows(sample.frame.mean, sample.frame.columns));
  part.Set("scale", sample.frame.scale);
  part.Set("intercepts", problem.has_classes() ? problem.offsets : sample.frame.y_mean);
  part.Set("blend", blend.weights);
  for (std::size_t t = 0; t < blend.terms.size(); ++t) {
    Term& term = blend.terms[t].term;
    term.weights = InCallerUnits(problem, blend.weights(blend.roles[t]) * term.weights);
    part.SetPart(std::string(kRoleNames[blend.roles[t]]) + ".", term.ToArchive());
  }
  if (problem.has_classes()) {
    part.Set("calibration",
             blend.terms.empty()
                 ? ConstantCalibration(shares)
                 : FitCalibration(problem, blend.held_out.rowwise() + problem.offsets.transpose()));
  }
  model.SetPart("predictor.", part);
  model.SetCount("classes", sample.classes);
}

}  // namespace lsgdr::predictor
