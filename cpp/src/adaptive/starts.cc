#include "adaptive/starts.h"

#include <algorithm>
#include <cmath>

#include "adaptive/moments.h"
#include "adaptive/smoother.h"
#include "data/table.h"
#include "linalg/symmetric.h"

namespace lsgdr::adaptive {
namespace {

Vector Relative(const Vector& values) {
  return values.cwiseMax(0) / std::max(values.maxCoeff(), 1e-300);
}

// Each round stretches the kernel's view of x along the gradients of the round before.
Start LearnMetric(const Problem& problem, const Indices& inputs, const Whitened& space,
                  Matrix outer, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    const Spectrum spectrum(outer);
    const Vector stretch = (Relative(spectrum.values).array() + 1e-6).pow(Knob("POW", 0.25));
    const Matrix metric = spectrum.vectors * stretch.asDiagonal();
    const Smoother smoother(problem, Multiply(space.x, metric));
    outer = Multiply(Multiply(metric, smoother.OuterProduct()), metric.transpose());
  }
  return {inputs, Multiply(space.map, Spectrum(outer).vectors)};
}

// Likewise with one scale for each input, starting from what each shows alone.
Vector LearnImportances(const Problem& problem) {
  Vector importances = Relative(MarginalStatistics(problem, problem.responses));
  for (int round = 0; round < Knob("SROUNDS", 4); ++round) {
    const Vector scales = (importances.array() + 1e-8).pow(round < Knob("SSLOW", 0) ? 0.25 : 0.5);
    const Smoother smoother(problem, problem.x * scales.asDiagonal());
    importances = Relative(smoother.OuterProduct().diagonal().cwiseProduct(scales.cwiseAbs2()));
    if (round + 1 < Knob("SROUNDS", 4)) importances = importances.array().pow(Knob("SPOW", 0.75));
  }
  return importances;
}

Start SparseStart(const Problem& problem) {
  const Vector importances = LearnImportances(problem);
  Indices inputs;
  for (Index j = 0; j < problem.inputs(); ++j) {
    if (importances(j) > Knob("KEEP", 0.01)) inputs.push_back(j);
  }
  if (inputs.empty() || static_cast<Index>(inputs.size()) == problem.inputs()) return {};
  const Whitened space(problem, inputs);
  const Matrix roots =
      Multiply(space.map.transpose(), problem.covariance) * importances.cwiseSqrt().asDiagonal();
  return LearnMetric(problem, inputs, space, Gram(roots), 2);
}

}  // namespace

std::vector<Start> FindStarts(const Problem& problem) {
  const Indices all = Range(problem.inputs());
  const Whitened space(problem, all);
  const Matrix moments = MomentMatrix(space.x, problem.responses, problem.weights);
  std::vector<Start> starts(3);
  starts[0] = {all, Multiply(space.map, Spectrum(moments).vectors)};
  problem.context.ParallelFor(problem.options.select_inputs ? 2 : 1, [&](Index task) {
    const Matrix even = Matrix::Identity(space.rank(), space.rank()) * moments.trace() * Knob("EVEN", 0.1) / space.rank();
    starts[task + 1] = task == 0 ? LearnMetric(problem, all, space, moments + even, Knob("ROUNDS", 4)) : SparseStart(problem);
  });
  if (starts.back().directions.cols() == 0) starts.pop_back();
  return starts;
}

double QuickScore(const Problem& problem, const Start& start, Index dimension) {
  const auto inputs = static_cast<Index>(start.inputs.size());
  return Smoother(problem, Multiply(problem.x, start.directions.leftCols(dimension))).score() +
         static_cast<double>(dimension * (inputs - dimension + 1)) * Knob("QCOST", 4) +
         SupportCost(problem, inputs);
}

// Keeping every input has a fixed chance. The rest is spread evenly over the smaller counts, and
// over the sets of each count.
double SupportCost(const Problem& problem, Index count) {
  const double dense = Knob("DENSE", 0.4);
  if (count == problem.searched) return -2 * std::log(dense);
  double log_sets = std::log(static_cast<double>(problem.searched - 1) / (1 - dense));
  for (Index i = 0; i < count; ++i) {
    log_sets += std::log(static_cast<double>(problem.searched - i) / static_cast<double>(i + 1));
  }
  return 2 * log_sets;
}

}  // namespace lsgdr::adaptive
