#include "adaptive/starts.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "adaptive/moments.h"
#include "adaptive/smoother.h"
#include "learning/prior.h"
#include "linalg/symmetric.h"
#include "lsgdr/classic/local_linear.h"
#include "runtime/random.h"
#include "runtime/require.h"

namespace lsgdr::adaptive {
namespace {

// Of learning a metric. Later ones barely turn it.
constexpr int kRounds = 4;
// Of the mean moment, so that the kernel still sees what the moments missed.
constexpr double kMetricFloor = 0.03;
// Of the largest, for an input to join the sparse start.
constexpr double kLeastImportance = 0.01;
// Local fits cost too much beyond these.
constexpr Index kMostLocalRows = 1000;
constexpr Index kMostLocalInputs = 20;

Vector Relative(const Vector& values) {
  return values.cwiseMax(0) / std::max(values.maxCoeff(), 1e-300);
}

// Among few inputs, the rounds before the last find their way with fewer kernels.
double CentreShare(const Problem& problem, int rounds_left) {
  return rounds_left == 1 ? 1 : std::clamp(static_cast<double>(problem.inputs()) / 20, 0.55, 1.0);
}

// Each round stretches the kernel's view of x along the gradients of the round before.
Start LearnMetric(const Problem& problem, const Indices& inputs, const Whitened& space,
                  Matrix outer, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    const Spectrum spectrum(outer);
    const Vector stretch = (Relative(spectrum.values).array() + 1e-6).pow(0.25);
    const Matrix metric = spectrum.vectors * stretch.asDiagonal();
    const Smoother smoother(problem, Multiply(space.x, metric), 1,
                            CentreShare(problem, rounds - round));
    outer = Multiply(Multiply(metric, smoother.OuterProduct()), metric.transpose());
  }
  return {static_cast<Index>(inputs.size()) < problem.inputs() ? "sparse metric" : "metric", inputs,
          Multiply(space.map, Spectrum(outer).vectors)};
}

// Likewise with one scale for each input, starting from what each shows alone.
Vector LearnImportances(const Problem& problem) {
  Vector importances = Relative(MarginalStatistics(problem, problem.responses));
  Vector scales = (importances.array() + 1e-8).sqrt();
  for (int round = 0; round < kRounds; ++round) {
    const Smoother smoother(problem, problem.x * scales.asDiagonal(), 1,
                            CentreShare(problem, kRounds - round));
    importances = Relative(smoother.OuterProduct().diagonal().cwiseProduct(scales.cwiseAbs2()));
    scales = (importances.array() + 1e-10).pow(0.375);
  }
  return importances;
}

Start SparseStart(const Problem& problem) {
  const Vector importances = LearnImportances(problem);
  Indices inputs;
  for (Index j = 0; j < problem.inputs(); ++j) {
    if (importances(j) > kLeastImportance) inputs.push_back(j);
  }
  inputs = problem.support.WholeInputs(inputs);
  if (inputs.empty() || static_cast<Index>(inputs.size()) == problem.inputs()) return {};
  const Whitened space(problem, inputs);
  const Matrix roots =
      Multiply(space.map.transpose(), problem.covariance) * importances.cwiseSqrt().asDiagonal();
  return LearnMetric(problem, inputs, space, Gram(roots), 2);
}

// From how the rows of a group differ, which their intercept does not blur.
Start WithinStart(const Problem& problem, const Indices& all, const Whitened& space) {
  const WithinGroups within(problem, space.x);
  if (within.empty()) return {};
  const Matrix axes = Spectrum(MomentMatrix(within.x, within.responses, problem.weights)).vectors;
  return {"within", all, Multiply(space.map, Orthonormalise(Multiply(within.map, axes)))};
}

}  // namespace

std::vector<Start> FindStarts(const Problem& problem) {
  const Indices all = Range(problem.inputs());
  const Whitened space(problem, all);
  const bool varies = problem.x.colwise().maxCoeff() != problem.x.colwise().minCoeff();
  Require(varies && space.rank() > 0, "Every column of X is constant in the ", space.x.rows(),
          " rows drawn for tuning, but one must vary there. Fit to fewer rows, chosen so",
          " that one varies, or raise AdaptiveSDR's tuning_rows.");
  Matrix moments = MomentMatrix(space.x, problem.responses, problem.weights);
  std::vector<Start> starts(3);

  starts[0] = {"moments", all, Multiply(space.map, Spectrum(moments).vectors)};
  moments.diagonal().array() += kMetricFloor * moments.diagonal().mean();
  RunSmoothers(problem, problem.options.select_inputs ? 2 : 1, [&](Index task) {
    starts[task + 1] =
        task == 0 ? LearnMetric(problem, all, space, moments, kRounds) : SparseStart(problem);
  });
  if (starts.back().directions.cols() == 0) starts.pop_back();
  Start within = WithinStart(problem, all, space);
  if (within.directions.cols() > 0) starts.push_back(std::move(within));
  return starts;
}

std::vector<Start> LocalStarts(const Problem& problem) {
  const Indices all = Range(problem.inputs());
  if (problem.inputs() > kMostLocalInputs ||
      problem.rows() < 10 * static_cast<double>(problem.inputs()) + 50)
    return {};
  const Whitened space(problem, all);
  const Indices rows = Random(problem.options.seed, 4).Subset(space.x.rows(), kMostLocalRows);
  const Matrix x = TakeRows(problem.x, rows);
  const Matrix y = TakeRows(problem.responses.leftCols(1), rows);
  const Vector weights = TakeRows(problem.weights, rows);
  OpgOptions options;
  options.components = std::min<Index>(space.rank(), 2);
  options.target = LocalTarget::kMean;
  options.seed = problem.options.seed;
  Execution execution = problem.context.Nested();
  execution.progress = [&](double /*share*/) { problem.context.Check(); };
  try {
    const Projection local = Fit(Data(ViewOf(x), ViewOf(y), ViewOf(weights)), options, execution);
    const Matrix directions = ToEigen(local.components()).transpose();
    return {{"local lines", all, Multiply(space.map, space.Locate(problem, directions))}};
  } catch (const InvalidArgument&) {
    return {};  // These rows are too few or too alike for local fits.
  }
}

Start LineStart(const Problem& problem, const Matrix& others, Index k) {
  const Indices all = Range(problem.inputs());
  const Whitened space(problem, all);
  const Matrix x = Centred(space.x, problem.trusted);
  const Matrix slopes = Cholesky(WeightedGram(x, problem.trusted), 1e-9 * problem.rows())
                            .Solve(WeightedProduct(x, problem.trusted, problem.y));
  Matrix directions(problem.inputs(), k);
  directions.col(0) = Multiply(space.map, slopes);
  directions.rightCols(k - 1) = others.leftCols(k - 1);
  return {"least squares", all, Multiply(space.map, space.Locate(problem, directions))};
}

double QuickScore(const Problem& problem, const Start& start) {
  const auto inputs = static_cast<Index>(start.inputs.size());
  const Index k = start.directions.cols();
  return Smoother(problem, Multiply(problem.x, start.directions)).score() +
         kPrior.loading * static_cast<double>(k * (inputs - k + 1)) +
         SupportCost(problem, start.inputs);
}

double SupportCost(const Problem& problem, const Indices& columns) {
  return problem.support.Cost(problem.support.InputsOf(columns));
}

}  // namespace lsgdr::adaptive
