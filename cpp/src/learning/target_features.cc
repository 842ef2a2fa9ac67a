#include "learning/target_features.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "linalg/shared.h"
#include "runtime/random.h"
#include "statistics/levels.h"
#include "statistics/weighted.h"

namespace lsgdr {
namespace {

constexpr Index kQuantiles = 33;
// The share of the rows that an edge response looks at.
constexpr double kEdge = 0.06;

// Tukey's lambda quantiles: near normal scores, with somewhat shorter tails. On them one bandwidth
// suits any distribution of y.
Vector RankScores(const Vector& ranks) {
  constexpr double kLambda = 0.25;
  constexpr double kDeviation =
      0.3266;  // Brings the scores of the ranks 0.16 and 0.84 to -1 and 1.
  return (ranks.array().pow(kLambda) - (1 - ranks.array()).pow(kLambda)) / kDeviation;
}

// Interpolates the share of the quantiles that lie below the value.
double Level(const Eigen::Ref<const Vector>& quantiles, double value) {
  const auto [low, high] = std::equal_range(quantiles.begin(), quantiles.end(), value);
  if (high == quantiles.begin()) return 0;
  if (low == quantiles.end()) return 1;
  const auto place = static_cast<double>(low - quantiles.begin());
  const double within =
      low == high ? (value - *low) / (*low - *(low - 1)) : static_cast<double>(high - low - 1) / 2;
  return (place + within) / (kQuantiles - 1);
}

}  // namespace

Matrix RankFeatures(const Vector& y, const Vector& weights, Index count) {
  const Levels levels(y, weights);
  const double median = levels.Quantile(0.5);
  const double spread = levels.Spread();
  Matrix table(levels.values.size(), 7);
  for (Index l = 0; l < table.rows(); ++l) {
    const double u = levels.ranks(l);
    table.row(l) << std::clamp((levels.values(l) - median) / spread, -4.0, 4.0),
        std::cos(2 * kPi * u), std::cos(kPi * u), std::cos(3 * kPi * u), std::cos(4 * kPi * u),
        2 * std::exp(-u / kEdge), 2 * std::exp((u - 1) / kEdge);
  }
  return TakeRows(table.leftCols(count), levels.of_row);
}

Matrix TrimmedQuantiles(const Matrix& y) {
  Matrix quantiles(kQuantiles, y.cols());
  for (Index t = 0; t < y.cols(); ++t) {
    Vector sorted = y.col(t);
    std::sort(sorted.begin(), sorted.end());
    const Index last = sorted.size() - 1;
    // Where nearly all targets tie, trimming would leave a constant.
    const Index trim = sorted(last / 200) < sorted(last - last / 200) ? last / 200 : 0;
    for (Index q = 0; q < kQuantiles; ++q) {
      quantiles(q, t) = sorted(trim + (last - 2 * trim) * q / (kQuantiles - 1));
    }
  }
  return quantiles;
}

Matrix QuantileFeatures(const Matrix& quantiles, const Matrix& y, Index waves) {
  const Index targets = y.cols();
  Matrix columns(y.rows(), targets * (1 + waves));
  ShareColumns(y.rows(), targets, kHeavyEffort, [&](Index t) {
    columns.col(t) = y.col(t).cwiseMax(quantiles(0, t)).cwiseMin(quantiles(kQuantiles - 1, t));
    for (Index i = 0; waves > 0 && i < y.rows(); ++i) {
      const double angle = kPi * Level(quantiles.col(t), y(i, t));
      for (Index w = 1; w <= waves; ++w) {
        columns(i, w * targets + t) = std::cos(static_cast<double>(w) * angle);
      }
    }
  });
  return columns;
}

Matrix DensityKernels(const Vector& y, const Vector& weights, double width) {
  constexpr double kMargin = 0.5 / kDensityKernels;
  const Vector grid = RankScores(Vector::LinSpaced(kDensityKernels, kMargin, 1 - kMargin));
  const Levels levels(y, weights);
  const Matrix scores = TakeRows(RankScores(levels.ranks.cwiseMin(1)), levels.of_row);
  const Matrix kernels = Centred(GaussianKernel(scores, grid, width), weights);
  const Spectrum main = MainComponents(kernels, weights);
  // Halving the spread of the log variances gives the finer features of p(y | x) more say.
  const Vector scales =
      (main.values / main.values(0)).array().pow(-0.25) / std::sqrt(main.values(0));
  return Multiply(kernels, main.vectors * scales.asDiagonal());
}

Matrix Indicators(const Vector& codes, const Indices& groups) {
  Matrix columns = Matrix::Zero(codes.size(), *std::max_element(groups.begin(), groups.end()) + 1);
  for (Index i = 0; i < codes.size(); ++i) columns(i, groups[static_cast<Index>(codes(i))]) = 1;
  return columns;
}

Indices GroupClasses(const Vector& codes, Index classes, const Vector& weights) {
  // Classes go by their first rows, so that their names do not matter.
  Indices present;
  Vector totals = Vector::Zero(classes);
  for (Index i = 0; i < codes.size(); ++i) {
    const auto code = static_cast<Index>(codes(i));
    if (totals(code) == 0) present.push_back(code);
    totals(code) += weights(i);
  }
  if (static_cast<Index>(present.size()) > kMostClassGroups) {
    // The order of the rows follows x, so it must not settle ties.
    const Indices ordered = present;
    const Indices shuffle = Random(0).Permutation(static_cast<Index>(present.size()));
    for (std::size_t g = 0; g < present.size(); ++g) present[g] = ordered[shuffle[g]];
    std::stable_sort(present.begin(), present.end(),
                     [&](Index a, Index b) { return totals(a) > totals(b); });
  }
  Indices groups(classes, 0);
  for (Index g = 0; g < static_cast<Index>(present.size()); ++g) {
    groups[present[g]] = std::min(g, kMostClassGroups - 1);
  }
  return groups;
}

}  // namespace lsgdr
