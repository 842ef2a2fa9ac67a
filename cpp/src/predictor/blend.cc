#include "predictor/blend.h"

#include <array>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "predictor/all_rows.h"
#include "predictor/calibration.h"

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

struct Trial {
  FittedTerm fitted;
  // Leaving out a row does not undo its part in choosing the coordinates and the kernel. This is
  // the logarithm of the factor by which that flatters the squared error.
  double optimism;
};

Trial Try(const Problem& problem, const Candidate& candidate) {
  const Coordinates& coordinates = candidate.coordinates;
  const Tuning tuning = Tune(problem, coordinates.Of(problem.sample.x), candidate.spread);
  const double values = problem.sample.total_effective_rows * problem.free_targets();
  Trial trial{FitTerm(problem, coordinates, tuning), 0};
  if (candidate.cross_fitted.size() > 0) {
    trial.fitted.held_out = candidate.cross_fitted;
  } else {
    trial.optimism = 2 * (tuning.freedom + candidate.parameters / values);
  }
  return trial;
}

// The weights with the least corrected error, on a grid over the simplex. The last trial owes
// least to y, so a blend pays for part of the uncertainty of its gain over that one.
Vector ChooseWeights(const Problem& problem, const std::vector<Trial>& trials) {
  const auto count = static_cast<Index>(trials.size());
  const auto losses = [&](const Vector& weights) -> Vector {
    Matrix errors = problem.checked_targets;
    double optimism = 0;
    for (Index t = 0; t < count; ++t) {
      errors -= weights(t) * trials[t].fitted.held_out;
      optimism += weights(t) * trials[t].optimism;
    }
    const auto terms = static_cast<double>((weights.array() > 0).count());
    return std::exp(optimism + kTermCost * terms) * errors.rowwise().squaredNorm();
  };
  Vector best = Vector::Unit(count, count - 1);
  const Vector plain = losses(best);
  double most = 0;
  for (int a = 0; a <= (count > 1 ? kWeightSteps : 0); ++a) {
    for (int b = 0; a + b <= kWeightSteps && (count > 2 || b == 0); ++b) {
      const std::array<int, kRoles> steps = {kWeightSteps - a - b, a, b};
      const Vector weights =
          Vector::NullaryExpr(count, [&](Index t) { return steps[t] / double{kWeightSteps}; });
      const double gain = problem.LowerBound(plain - losses(weights), kCaution);
      if (gain > most) {
        most = gain;
        best = weights;
      }
    }
  }
  return best;
}

bool BeatsTheMean(const Problem& problem, const Matrix& held_out, double optimism) {
  const Matrix& targets = problem.checked_targets;
  return 0 <
         problem.LowerBound(targets.rowwise().squaredNorm() -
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

Blend ChooseBlend(const Problem& problem, const std::vector<Candidate>& candidates,
                  bool maybe_independent) {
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
  return maybe_independent && !BeatsTheMean(problem, blend.held_out, optimism) ? Blend() : blend;
}

}  // namespace

void FitBlend(const Data& data, const Problem& problem, const std::vector<Candidate>& candidates,
              bool maybe_independent, Archive& model) {
  const Sample& sample = problem.sample;
  problem.context.Stage(sample.whole ? 1 : 0.7);
  Blend blend = ChooseBlend(problem, candidates, maybe_independent);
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
