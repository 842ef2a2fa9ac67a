#include "adaptive/responses.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "adaptive/problem.h"
#include "runtime/random.h"
#include "statistics/levels.h"

namespace lsgdr::adaptive {
namespace {

constexpr Index kMostGroups = 64;
constexpr Index kMostResponses = 32;
// The share of the rows that an edge response looks at.
constexpr double kEdge = 0.06;

// The first `count` of: y with outliers pulled in, and waves and edges in the rank of y.
Matrix DescribeColumn(const Vector& y, const Vector& weights, Index count) {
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

Matrix Indicators(const Vector& codes, Index classes, const Vector& weights) {
  const Indices groups = GroupClasses(codes, classes, weights);
  Matrix columns = Matrix::Zero(codes.size(), *std::max_element(groups.begin(), groups.end()) + 1);
  for (Index i = 0; i < codes.size(); ++i) columns(i, groups[static_cast<Index>(codes(i))]) = 1;
  return columns;
}

}  // namespace

Matrix DescribeTarget(const Matrix& y, Index classes, const Vector& weights) {
  if (classes > 0) return Decorrelated(Indicators(y.col(0), classes, weights), weights, 1e-9);
  const Index each = y.cols() == 1 ? 7 : std::max<Index>(2, 6 - y.cols());
  Matrix columns(y.rows(), each * y.cols());
  for (Index t = 0; t < y.cols(); ++t) {
    columns.middleCols(t * each, each) = DescribeColumn(y.col(t), weights, each);
  }
  // The small combinations of one target's columns are rough, and mostly noise.
  const Matrix responses = Decorrelated(columns, weights, y.cols() == 1 ? 0.02 : 2e-3);
  const Index most = std::clamp<Index>(static_cast<Index>(weights.sum() / 9.9), 2, kMostResponses);
  return responses.leftCols(std::min(most, responses.cols()));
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
  if (static_cast<Index>(present.size()) > kMostGroups) {
    // The order of the rows follows x, so it must not settle ties.
    const Indices ordered = present;
    const Indices shuffle = Random(0).Permutation(static_cast<Index>(present.size()));
    for (std::size_t g = 0; g < present.size(); ++g) present[g] = ordered[shuffle[g]];
    std::stable_sort(present.begin(), present.end(),
                     [&](Index a, Index b) { return totals(a) > totals(b); });
  }
  Indices groups(classes, 0);
  for (Index g = 0; g < static_cast<Index>(present.size()); ++g) {
    groups[present[g]] = std::min(g, kMostGroups - 1);
  }
  return groups;
}

}  // namespace lsgdr::adaptive
