#include "predictor/importances.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "predictor/distribution.h"
#include "predictor/inputs.h"
#include "statistics/importances.h"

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

// From each output to units in which all count alike.
Vector OutputUnits(const Problem& problem, Index outputs) {
  Vector units = Vector::Ones(outputs);
  const Frame& frame = problem.sample.frame;
  for (Index t = 0; t < frame.y_scale.size() && !problem.has_classes(); ++t)
    units(frame.y_columns[t]) = 1 / frame.y_scale(t);
  return units;
}

// The linear approximation: an input's variance times the mean square of its slope.
Vector ByGradients(const Problem& problem, const Inputs& inputs, const Mean& mean,
                   const Vector& deviations) {
  Random random(problem.seed, 0x9ad);
  const Indices rows = PickCentres(problem.sample.weights,
                                   std::max(kGradients / mean.outputs(), kLeastGradients), random);
  const Matrix x = TakeRows(problem.sample.x, rows).transpose();
  const Vector units = OutputUnits(problem, mean.outputs());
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
  if (!problem.has_classes()) {
    // Factorising the doubt would be wasted.
    Archive plain;
    const Archive whole = part.Part("distribution.");
    for (const auto& [name, array] : whole.arrays()) {
      if (name != "doubt.term") plain.Set(name, array);
    }
    distribution.emplace(plain, mean, all.cols());
  }
  const Vector units = OutputUnits(problem, mean.outputs());
  const auto summarise = [&](const Shuffle& shuffle) -> Matrix {
    Matrix x = TakeRows(all, shuffle.rows).transpose();
    for (Index c = 0; c < shuffle.changes.cols(); ++c)
      x.row(shuffle.columns[c]) += shuffle.changes.col(c).transpose();
    Matrix means = mean.Values(x);
    if (!distribution) return means;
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
  if (part.Has("projection") || static_cast<Index>(shuffled.size()) > kMostShuffled) {
    importances = ByGradients(problem, inputs, mean, deviations);
    const auto idle = [&](const Indices& columns) {
      return !std::binary_search(support.begin(), support.end(), columns[0]);
    };
    shuffled.erase(std::remove_if(shuffled.begin(), shuffled.end(), idle), shuffled.end());
  }
  if (!shuffled.empty() && static_cast<Index>(shuffled.size()) <= kMostShuffled) {
    const Vector changes = ByShuffling(problem, part, mean, shuffled);
    const Indices columns = part.IndicesBelow("columns", deviations.size());
    for (std::size_t j = 0; j < columns.size(); ++j)
      importances(columns[j]) = std::max(importances(columns[j]), changes(static_cast<Index>(j)));
  }
  return importances / std::max(importances.sum(), 1e-300);
}

}  // namespace lsgdr::predictor
