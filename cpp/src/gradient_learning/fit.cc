// From the data to the learned functions: coordinates, tuning, the solves and the refits.
#include <algorithm>
#include <cmath>
#include <utility>

#include "gradient_learning/inputs.h"
#include "gradient_learning/solver.h"
#include "linalg/interrupt.h"
#include "model/ending.h"
#include "model/projection.h"
#include "runtime/require.h"
#include "selection/folds.h"

namespace lsgdr {
namespace gradient_learning {
namespace {

constexpr Index kMostRowsForAllPairs = 600;
constexpr Index kUsualNeighbours = 15;
// Several eigenproblems of these sizes are solved.
constexpr Index kMostDimensions = 3000;
constexpr Index kMostCentres = 3000;

void CheckOptional(const char* name, double value, double least, double most) {
  Require(value == 0 || (value >= least && value <= most), name, " is ", value,
          ", but must be from ", least, " to ", most, ", or left to its default.");
}

void CheckOptions(const GradientLearningOptions& options) {
  CheckOptional("lambda_f", options.lambda_f, 1e-12, 1e12);
  CheckOptional("lambda_gradient", options.lambda_gradient, 1e-12, 1e12);
  CheckOptional("kernel_width", options.kernel_width, 1e-3, 1e3);
  CheckOptional("bandwidth", options.bandwidth, 1e-3, 1e3);
  Require(options.refits >= 0 && options.refits <= 100, "n_refits is ", options.refits,
          ", but must be from 0 to 100.");
  Require(options.centres == kAuto || options.centres >= 1, "n_centers is ", options.centres,
          ", but must be at least 1.");
  Require(options.neighbours == kAuto || options.neighbours >= 1, "n_neighbors is ",
          options.neighbours, ", but must be at least 1.");
  Require(options.folds >= 2 && options.folds <= 100, "n_folds is ", options.folds,
          ", but must be from 2 to 100.");
  Require(options.tolerance >= 1e-14 && options.tolerance < 1, "tol is ", options.tolerance,
          ", but must be at least 1e-14 and below 1.");
}

// The options with what depends on the shape settled. kAuto neighbours then means all.
GradientLearningOptions SettleSizes(GradientLearningOptions options, Index rows, Index columns,
                                    const Schema& schema) {
  const Index dimensions = std::min(rows, columns);
  Require(dimensions <= kMostDimensions, "X has ", rows, " rows and ", columns,
          " varying columns, but one of the two must be at most ", kMostDimensions,
          ". Screen the columns first, or use AdaptiveSDR.");
  if (options.centres == kAuto) options.centres = std::clamp<Index>(10'000'000 / rows, 200, 500);
  options.centres = std::min(options.centres, rows);
  Require(options.centres <= kMostCentres, "n_centers is ", options.centres,
          ", but must be at most ", kMostCentres, ".");
  if (options.neighbours == kAuto && rows > kMostRowsForAllPairs) {
    options.neighbours = kUsualNeighbours;
  }
  // The RKHS norm can rank a linear effect with the idle inputs. But in wide data it is the
  // steadier of the two.
  if (options.importance == Importance::kAuto)
    options.importance = rows > columns ? Importance::kOuterProduct : Importance::kRkhsNorm;
  const Index partners =
      std::min({options.neighbours == kAuto ? rows : options.neighbours, rows, kGroupRows});
  const auto outputs = static_cast<double>(std::max(schema.targets, schema.classes));
  const double each_row =
      static_cast<double>(options.centres + 5 * (partners + dimensions)) + outputs;
  // Cross-validation holds its folds all at once.
  const Index fold_rows = options.folds * std::min(rows, kGroupRows / 2);
  RequireMemory(
      static_cast<double>(std::max(rows, fold_rows)) * each_row +
          outputs * static_cast<double>((options.folds + 2) * options.centres * dimensions),
      "Learning ", outputs, " function(s) from ", rows, " rows with n_centers=", options.centres,
      " and n_neighbors=", partners);
  return options;
}

// The problem's rows are in random order, and its points are the metric's z.
Learned Learn(const Problem& problem, const Matrix& metric, const Settings& settings,
              const Vector& response_weights, const GradientLearningOptions& options,
              Context& context) {
  const Matrix features = settings.kernel.At(problem.points, context);
  const Design design(problem.points, features, problem.weights,
                      Pairs::Among(problem.points, options.neighbours, context),
                      settings.bandwidth);
  const Design own_rows(features, problem.weights);
  const Matrix& whitener = settings.kernel.whitener;
  const Index dimensions = design.dimensions();
  const Index responses = response_weights.size();
  const Vector root_shares = (problem.weights / problem.weights.sum()).cwiseSqrt();
  Learned learned{metric,
                  Matrix(responses, whitener.cols()),
                  Matrix(responses * dimensions, whitener.cols()),
                  Vector(responses),
                  Matrix::Zero(dimensions, dimensions),
                  Matrix::Zero(dimensions, dimensions)};
  for (Index k = 0; k < responses; ++k) {
    const auto solve = [&](const Design& rows, Matrix start) {
      const Objective objective(rows, problem.responses[k], settings.lambda_f,
                                settings.lambda_gradient, context);
      Solution solution = Minimise(objective, std::move(start), options.tolerance);
      learned.converged = learned.converged && solution.converged;
      return solution;
    };
    const Solution joint = solve(design, design.ZeroUnknown());
    learned.iterations = std::max(learned.iterations, joint.iterations);
    Matrix values = joint.unknown.topRows(1);
    if (options.debias) values = solve(own_rows, values).unknown;
    const Matrix slopes = Multiply(metric.transpose(), joint.unknown.bottomRows(dimensions));
    learned.offsets(k) = problem.responses[k].offset;
    learned.values.row(k) = Multiply(values, whitener);
    learned.slopes.middleRows(k * dimensions, dimensions) = Multiply(slopes, whitener);
    const Matrix weighted = response_weights(k) * slopes;
    learned.rkhs_product += Gram(weighted);
    learned.outer_product += Gram(Multiply(weighted, features) * root_shares.asDiagonal());
    context.Progress(static_cast<double>(k + 1) / static_cast<double>(responses));
  }
  return learned;
}

Archive FitModel(const Data& data, const GradientLearningOptions& asked, Context& context) {
  const auto settle = [&](Index rows, Index columns) {
    return SettleSizes(asked, rows, columns, data.schema());
  };
  auto [sample, units, axes] = ReadInputs(data, asked.standardise, settle, context);
  const GradientLearningOptions options = settle(sample.count(), sample.frame.scale.size());

  Random random(options.seed);
  const Indices centres = PickCentres(sample.weights, options.centres, random);
  const Indices shuffled = random.Permutation(sample.count());
  Metric metric = PlainMetric(axes.points);
  Problem problem(sample, std::move(metric.z));
  Settings settings =
      Tune(problem, TakeColumns(problem.points, centres), options.neighbours, options, context);
  for (Index refit = 0;; ++refit) {
    context.Stage(1 - 0.3 * static_cast<double>(options.refits - refit) /
                          static_cast<double>(options.refits + 1));
    const Learned learned = Learn(problem.Take(shuffled), metric.map, settings,
                                  units.response_weights, options, context);
    if (refit == options.refits) {
      Archive model = MakeModel(sample, units, std::move(axes), settings, learned, options);
      Record(model, sample.note);
      return model;
    }
    metric = LearnedMetric(axes.points, learned.outer_product);
    problem.points = std::move(metric.z);
    settings.kernel = KernelFeatures(TakeColumns(problem.points, centres), settings.kernel.width);
  }
}

}  // namespace
}  // namespace gradient_learning

GradientLearningModel Fit(const Data& data, const GradientLearningOptions& options,
                          const Execution& execution) {
  RequireTarget(data);
  RequireComponents(options.components, data.schema().features);
  gradient_learning::CheckOptions(options);
  Context context(execution);
  const Interruptible interruptible(context);
  return GradientLearningModel(Model(gradient_learning::FitModel(data, options, context)));
}

}  // namespace lsgdr
