#include "predictor/importances.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "predictor/distribution.h"
#include "predictor/inputs.h"
#include "statistics/importances.h"
#include "statistics/levels.h"

namespace lsgdr::predictor {
namespace {

constexpr Index kMostShuffled = 64;
// The rows that are predicted for all inputs together, and the limits for each.
constexpr Index kShuffledRows = 6000;
constexpr Index kLeastPairs = 128;
constexpr Index kMostPairs = 1000;
// The gradients that are taken for all outputs together, and the least for each.
constexpr Index kGradients = 256;
constexpr Index kLeastGradients = 16;
// An input's effect in units of chance, like a chi-squared statistic. A fit to noise reaches about
// this, and an effect far beyond it is real though correlated inputs hide it from its test.
constexpr double kChanceStatistic = 20;
// So that inputs still have an order where no test finds anything.
constexpr double kLeastKept = 0.01;

// From each output to units in which all count alike.
Vector OutputUnits(const OutcomeUnits& outcomes) {
  Vector units = Vector::Ones(outcomes.centres.size());
  for (Index t = 0; t < outcomes.units.size(); ++t)
    units(outcomes.columns[t]) = 1 / outcomes.units(t);
  return units;
}

// The linear approximation: an input's variance times the mean square of its slope.
Vector ByGradients(const Problem& problem, const Inputs& inputs, const Mean& mean,
                   const Vector& deviations) {
  Random random(problem.seed, 0x9ad);
  const Indices rows = PickCentres(problem.sample.weights,
                                   std::max(kGradients / mean.outputs(), kLeastGradients), random);
  const Matrix x = TakeRows(problem.sample.x, rows).transpose();
  const Vector units = OutputUnits(problem.outcomes);
  Vector sum = Vector::Zero(deviations.size());
  for (Index output = 0; output < mean.outputs(); ++output) {
    problem.context.Check();
    const Matrix gradients = units(output) * mean.Gradients(x, output);
    for (Index first = 0; first < x.cols(); first += kLeastGradients) {
      const Matrix part = gradients.middleCols(first, std::min(kLeastGradients, x.cols() - first));
      sum += (deviations.asDiagonal() * inputs.ToFeatures(part)).rowwise().squaredNorm();
    }
  }
  return sum / static_cast<double>(x.cols());
}

Vector ByShuffling(const Problem& problem, const Archive& part, const Mean& mean,
                   const std::vector<Indices>& shuffled) {
  const Matrix& all = problem.sample.x;
  std::optional<Distribution> distribution;
  if (problem.has_identity_link()) {
    // Factorising the doubt would be wasted.
    Archive plain;
    const Archive whole = part.Part("distribution.");
    for (const auto& [name, array] : whole.arrays()) {
      if (name != "doubt.term") plain.Set(name, array);
    }
    distribution.emplace(plain, mean, all.cols());
  }
  const Vector units = OutputUnits(problem.outcomes);
  const auto summarise = [&](const Shuffle& shuffle) -> Matrix {
    Matrix x = TakeRows(all, shuffle.rows).transpose();
    for (Index c = 0; c < shuffle.changes.cols(); ++c)
      x.row(shuffle.columns[c]) += shuffle.changes.col(c).transpose();
    Matrix means = mean.Values(x);
    if (!distribution) return means * units.asDiagonal();
    Matrix both(means.rows(), 2 * means.cols());
    both << means * units.asDiagonal(), distribution->NoiseScales(x, means) * units.asDiagonal();
    return both;
  };
  const Index pairs =
      std::clamp(kShuffledRows / static_cast<Index>(shuffled.size()), kLeastPairs, kMostPairs);
  return ShuffleImportances(all, problem.sample.weights, shuffled, pairs, problem.seed, summarise,
                            problem.context);
}

}  // namespace

Vector Importances(const Problem& problem, const Archive& part, const Indices& support,
                   const Vector& deviations) {
  const Inputs inputs(part, deviations.size());
  const Mean mean(part, inputs.count(), problem.sample.classes);
  std::vector<Indices> shuffled = problem.inputs;
  Vector importances = Vector::Zero(deviations.size());
  if (part.Array("blend").isZero()) return importances;
  const Indices columns = part.IndicesBelow("columns", deviations.size());
  // The slope of a step says only that its input matters, not how much.
  const bool has_steps = part.Has("curves0.weights");
  if (part.Has("projection") || static_cast<Index>(shuffled.size()) > kMostShuffled) {
    importances = ByGradients(problem, inputs, mean, deviations);
    const Vector own = TakeRows(importances, columns);
    std::stable_sort(shuffled.begin(), shuffled.end(), [&](const Indices& a, const Indices& b) {
      return TakeRows(own, a).sum() > TakeRows(own, b).sum();
    });
    const auto idle = [&](const Indices& input) {
      return !has_steps && !std::binary_search(support.begin(), support.end(), input[0]);
    };
    shuffled.erase(std::remove_if(shuffled.begin(), shuffled.end(), idle), shuffled.end());
    if (has_steps) shuffled.resize(std::min<std::size_t>(shuffled.size(), kMostShuffled));
  }
  if (!shuffled.empty() && static_cast<Index>(shuffled.size()) <= kMostShuffled) {
    const Vector changes = ByShuffling(problem, part, mean, shuffled);
    // Shuffling a column leaves its part in the products, which the gradients count.
    for (const Indices& input : shuffled) {
      for (const Index j : input)
        importances(columns[j]) =
            std::max(part.Has("projection") ? importances(columns[j]) : 0, changes(j));
    }
  }
  return importances;
}

Vector Shares(const Problem& problem, const Archive& part, Vector importances,
              const Vector& q_values, const std::vector<Indices>& inputs) {
  // A rough kernel also follows the noise of its own rows, so the held-out skill sets the total.
  const double unexplained = std::max(part.Number("unexplained"), 1e-12);
  const double chance_units = problem.observed().total_effective_rows * problem.free_targets() *
                              (1 - unexplained) / unexplained / (importances.sum() + 1e-300);
  for (const Indices& columns : q_values.size() > 0 ? inputs : std::vector<Indices>()) {
    const double statistic = std::max(chance_units, 0.0) * TakeRows(importances, columns).sum();
    const double p = TakeRows(q_values, columns).minCoeff();
    // The bound of Sellke, Bayarri and Berger on the odds that a p-value leaves to no effect.
    const double odds = p < std::exp(-1) ? -std::exp(1) * p * std::log(p + 1e-300) : 1;
    const double kept =
        std::max({1 - odds, 1 - kChanceStatistic / (statistic + 1e-300), kLeastKept});
    for (const Index column : columns) importances(column) *= kept;
  }
  return importances / std::max(importances.sum(), 1e-300);
}

Matrix UnknownVariances(const Problem& problem, const Archive& part, const Vector& importances) {
  Vector variances = importances;
  const Indices columns = part.IndicesBelow("columns", importances.size());
  for (const Indices& input : problem.inputs) {
    const auto is_level = [&](Index j) {
      return Levels(problem.sample.x.col(j), problem.sample.weights).values.size() <= 3;
    };
    if (!std::all_of(input.begin(), input.end(), is_level)) continue;
    // A new label is one more draw from the law of which the known ones are a small sample.
    const auto labels = static_cast<double>(input.size() + 1);
    for (const Index j : input) variances(columns[j]) *= (labels + 1) / (labels - 1);
  }
  const Vector units = OutputUnits(problem.outcomes);
  return Multiply(variances / problem.free_targets(),
                  units.cwiseInverse().cwiseAbs2().cwiseMin(1e300).transpose());
}

}  // namespace lsgdr::predictor
