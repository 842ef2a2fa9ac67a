#include "dense/starts.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/shared.h"
#include "runtime/random.h"

namespace lsgdr::dense {
namespace {

constexpr double kClearGain = 25;
constexpr int kPowerSteps = 6;
constexpr Index kMostCurvedResponses = 3;

// Far values would otherwise decide second moments.
Matrix Softened(const Matrix& values) {
  return values.array() * (1 + values.array().square() / 8).rsqrt();
}

// What the link leaves unexplained, as uncorrelated columns.
Matrix Unexplained(const Propagation& propagation, const Fit& fit) {
  const adaptive::Problem& problem = propagation.problem();
  if (fit.dimension() == 0) return problem.responses;
  const Link& link = fit.link.link;
  const Evaluation at = link.Evaluate(fit.z, problem, fit.link.latent_variances);
  const Matrix scores = at.scores.array() * (link.Curvatures(at).array() + 1e-3).rsqrt();
  Matrix columns = Centred(scores.cwiseMax(-4).cwiseMin(4), problem.weights);
  // Each in turn, since the first latent is the likeliest to have more to explain.
  const Vector roots = (problem.weights / problem.rows()).cwiseSqrt();
  columns = roots.cwiseInverse().asDiagonal() * Orthonormalise(roots.asDiagonal() * columns);
  return columns;
}

// The leading eigenvector of the residuals' second moments with x, by power iteration on held-out
// values, so that it cannot fit the residuals' noise. It is tried on several numbers of components.
Start CurvedStart(const Propagation& propagation, const Matrix& z, const Matrix& residuals) {
  const Shrinkage& shrinkage = propagation.shrinkage();
  const Vector shares =
      Vector::Constant(shrinkage.rows(), 1 / static_cast<double>(shrinkage.rows()));
  const Matrix factors = Demeaned(Softened(residuals));
  Random random(propagation.problem().options.seed, 0xc0 + z.cols());
  Matrix first(factors.rows(), factors.cols());
  for (double& value : first.reshaped()) value = random.Uniform() - 0.5;
  const Indices widths = shrinkage.Widths();
  std::vector<Start> starts(widths.size());
  propagation.problem().context.ParallelFor(static_cast<Index>(widths.size()), [&](Index task) {
    // The widest go first, so that the threads end together.
    const std::size_t w = widths.size() - 1 - task;
    Matrix working = first;
    Matrix values;
    for (int step = 0; step < kPowerSteps; ++step) {
      values = Centred(shrinkage.HeldOutProjection(Centred(working, shares), widths[w]), shares);
      if (z.cols() > 0) values -= Multiply(z, WeightedProduct(z, shares, values));
      for (auto column : values.colwise())
        column /= std::sqrt(column.cwiseAbs2().dot(shares)) + 1e-200;
      values = Softened(values);
      working = factors.cwiseProduct(values);
    }
    const Matrix terms =
        shares.asDiagonal() * factors.cwiseProduct(Centred(values.cwiseAbs2(), shares));
    Index best = 0;
    starts[w].gain =
        (terms.colwise().sum().array().square() / (terms.colwise().squaredNorm().array() + 1e-200))
            .maxCoeff(&best);
    starts[w].working = working.col(best);
  });
  return *std::max_element(starts.begin(), starts.end(),
                           [](const Start& a, const Start& b) { return a.gain < b.gain; });
}

// The input that, with its square, explains most of the residuals beyond what chance would.
Start SingleStart(const Components& components, const Indices& taken, const Matrix& residuals) {
  const auto values = components.single_values();
  const Matrix weighted = Demeaned(Softened(residuals));
  const Matrix squares = weighted.cwiseAbs2();
  Vector gains(values.cols());
  ShareColumns(values.rows(), values.cols(), kHeavyEffort, [&](Index j) {
    Matrix powers(values.rows(), 2);
    powers.col(0) = values.col(j).cwiseMax(-3).cwiseMin(3);
    powers.col(1) = powers.col(0).cwiseAbs2();
    powers = Demeaned(std::move(powers));
    gains(j) = (Multiply(powers.transpose(), weighted).array().square() /
                (Multiply(powers.cwiseAbs2().transpose(), squares).array() + 1e-200))
                   .maxCoeff();
  });
  for (const Index j : taken) gains(j) = 0;
  Index best = 0;
  if (gains.size() == 0 || !(gains.maxCoeff(&best) > 0)) return {};
  return {values.col(best),
          {best},
          gains(best) - 2 * std::log(static_cast<double>(components.axes.rows())),
          "one input"};
}

// A start needs no exact weights, and finds more without their noise.
Matrix Evened(const Propagation& propagation, const Matrix& columns) {
  const Vector& weights = propagation.problem().weights;
  return (weights / weights.mean()).cwiseMin(1).asDiagonal() * columns;
}

}  // namespace

Start LinearStart(const Shrinkage& shrinkage, const Matrix& responses, Index most) {
  Indices none;
  const Matrix centred = Demeaned(responses);
  const std::vector<Regression> alone = shrinkage.Fit(centred, none);
  const auto cheaper = [](const Regression& a, const Regression& b) { return a.cost < b.cost; };
  // Turned so that what the best one's smoother predicts gathers in few of them.
  const Matrix products = InnerProducts(shrinkage.components().scores, centred);
  const Matrix turned = Multiply(
      centred,
      Spectrum(WeightedGram(products, std::min_element(alone.begin(), alone.end(), cheaper)->kept))
          .vectors.leftCols(std::min(most, centred.cols())));
  const std::vector<Regression> regressions = shrinkage.Fit(turned, none);
  Index count = 1;
  double gain = -regressions[0].cost;
  for (; count < turned.cols() && -regressions[count].cost > kClearGain; ++count)
    gain -= regressions[count].cost;
  return {turned.leftCols(count), {}, gain, "linear"};
}

std::vector<Start> NextStarts(const Propagation& propagation, const Fit& fit) {
  const Matrix residuals = Evened(propagation, Unexplained(propagation, fit));
  const Matrix leading = residuals.leftCols(std::min(residuals.cols(), kMostCurvedResponses));
  // Products with z show a direction that acts only together with a known one.
  const Index partners = std::min(fit.dimension(), kMostCurvedResponses);
  Matrix linear(residuals.rows(), residuals.cols() + partners);
  linear.leftCols(residuals.cols()) = residuals;
  for (Index a = 0; a < partners; ++a)
    linear.col(residuals.cols() + a) = residuals.col(0).cwiseProduct(Softened(fit.z.col(a)));
  const Shrinkage& shrinkage = propagation.shrinkage();
  std::vector<Start> starts{LinearStart(shrinkage, linear, 1),
                            CurvedStart(propagation, fit.z, leading)};
  Start single = SingleStart(shrinkage.components(), fit.singles, leading);
  if (single.gain > 0) starts.push_back(std::move(single));
  std::stable_sort(starts.begin(), starts.end(),
                   [](const Start& a, const Start& b) { return a.gain > b.gain; });
  return starts;
}

}  // namespace lsgdr::dense
