#include "classic/responses.h"

#include <algorithm>
#include <cmath>

#include "runtime/require.h"
#include "statistics/levels.h"

namespace lsgdr::classic {
namespace {

constexpr Index kMostTargets = 200;
constexpr Index kGridPoints = 20;
constexpr Index kKernelRank = 100;

Matrix Centred(Matrix values, const Vector& weights) {
  const Vector mean = Multiply(values.transpose(), weights) / weights.sum();
  values.rowwise() -= mean.transpose();
  return values;
}

// The principal components that have a thousandth of the first one's variance, and at least one.
Spectrum MainComponents(const Matrix& centred, const Vector& weights) {
  Spectrum spectrum(MeanSquare(centred, weights));
  const Index kept =
      std::max<Index>(1, (spectrum.values.array() > 1e-3 * spectrum.values(0) + 1e-14).count());
  spectrum.values = spectrum.values.head(kept).cwiseMax(1e-14).eval();
  spectrum.vectors = spectrum.vectors.leftCols(kept).eval();
  return spectrum;
}

// Tukey's lambda quantiles: near normal scores, with somewhat shorter tails. On them one bandwidth
// suits any distribution of y.
Vector RankScores(const Vector& ranks) {
  constexpr double kLambda = 0.25;
  constexpr double kDeviation =
      0.3266;  // Brings the scores of the ranks 0.16 and 0.84 to -1 and 1.
  return (ranks.array().pow(kLambda) - (1 - ranks.array()).pow(kLambda)) / kDeviation;
}

Matrix GridKernels(const Vector& y, const Vector& weights, double width) {
  constexpr double kMargin = 0.5 / kGridPoints;
  const Vector grid = RankScores(Vector::LinSpaced(kGridPoints, kMargin, 1 - kMargin));
  const Levels levels(y, weights);
  const Matrix scores = TakeRows(RankScores(levels.ranks.cwiseMin(1)), levels.of_row);
  const Matrix kernels = Centred(GaussianKernel(scores, grid, width), weights);
  const Spectrum main = MainComponents(kernels, weights);
  // Halving the spread of the log variances gives the finer features of p(y | x) more say.
  const Vector scales =
      (main.values / main.values(0)).array().pow(-0.25) / std::sqrt(main.values(0));
  return Multiply(kernels, main.vectors * scales.asDiagonal());
}

}  // namespace

void RequireFewTargets(const Method& method, const Schema& schema) {
  Require(std::max(schema.targets, schema.classes) <= kMostTargets, "y has ",
          std::max(schema.targets, schema.classes), schema.classes > 0 ? " classes" : " columns",
          ", but ", method.name, " takes at most ", kMostTargets, ". Use SIR, SAVE or DR.");
}

Matrix NumbersOrIndicators(const Matrix& y, Index classes) {
  if (classes == 0) return y;
  Matrix indicators = Matrix::Zero(y.rows(), classes);
  for (Index i = 0; i < y.rows(); ++i) indicators(i, static_cast<Index>(y(i, 0))) = 1;
  return indicators;
}

Matrix ExactKernel(const Eigen::Ref<const Matrix>& y, const Matrix& centres, double sigma) {
  Matrix kernel(y.rows(), centres.rows());
  for (Index c = 0; c < centres.rows(); ++c) {
    kernel.col(c) = (y.col(0).array() - centres(c, 0)).square();
    for (Index j = 1; j < y.cols(); ++j)
      kernel.col(c).array() += (y.col(j).array() - centres(c, j)).square();
  }
  ExpInPlace(kernel, -0.5 / std::max(sigma * sigma, 1e-300));
  return kernel;
}

Matrix MeanResponses(const Rows& rows) {
  RequireMemory(3 * static_cast<double>(rows.count()) * static_cast<double>(rows.classes), "y's ",
                rows.classes, " classes in ", rows.count(), " rows");
  return Centred(NumbersOrIndicators(rows.y, rows.classes), rows.weights);
}

Matrix DensityResponses(const Rows& rows, double width) {
  if (rows.classes > 0) return MeanResponses(rows);
  RequireMemory(kGridPoints * static_cast<double>(rows.y.size()), "y's ", rows.y.cols(),
                " column(s) in ", rows.count(), " rows");
  Matrix responses(rows.count(), kGridPoints * rows.y.cols());
  Index filled = 0;
  for (const auto& target : rows.y.colwise()) {
    const Matrix kernels = GridKernels(target, rows.weights, width);
    responses.middleCols(filled, kernels.cols()) = kernels;
    filled += kernels.cols();
  }
  return responses.leftCols(filled);
}

Matrix KernelResponses(const WhitenedData& data, const Rows& rows, double sigma_y,
                       std::uint64_t seed) {
  if (rows.classes > 0) return MeanResponses(rows);
  Random random(seed, 2);
  const Rows& tuning = data.tuning;
  const Matrix centres = tuning.Thin(kKernelRank, random).y;
  Matrix map = Whitener(ExactKernel(centres, centres, sigma_y), 1e-8);
  const Matrix features = Multiply(ExactKernel(tuning.y, centres, sigma_y), map);
  map = Multiply(map, MainComponents(Centred(features, tuning.weights), tuning.weights).vectors);
  constexpr Index kBlock = 1024;
  Matrix responses(rows.count(), map.cols());
  for (Index first = 0; first < rows.count(); first += kBlock) {
    const Index size = std::min(kBlock, rows.count() - first);
    MultiplyInto(responses.middleRows(first, size),
                 ExactKernel(rows.y.middleRows(first, size), centres, sigma_y), map);
  }
  return Centred(std::move(responses), rows.weights);
}

}  // namespace lsgdr::classic
