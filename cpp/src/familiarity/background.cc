#include "familiarity/background.h"

#include <algorithm>

#include "selection/folds.h"
#include "statistics/levels.h"

namespace lsgdr::familiarity {
namespace {

constexpr Index kBackground = 64;
constexpr Index kCandidates = 1024;
constexpr Index kSweeps = 3;
// So few rows cannot match the laws of more columns.
constexpr Index kMatchedColumns = 32;
// Each made-up value is a mean over this many rows or more, and each rank owes to as many.
constexpr Index kBlendedRows = 4;

// The means of `count` slices of a column's law, which have equal weight.
Vector SliceMeans(const Levels& levels, Index count) {
  Vector means = Vector::Zero(count);
  const auto slices = static_cast<double>(count);
  double start = 0;
  for (Index l = 0; l < levels.values.size(); ++l) {
    const double end = start + slices * levels.shares(l);
    for (auto s = static_cast<Index>(start); s < count && static_cast<double>(s) < end; ++s) {
      const auto edge = static_cast<double>(s);
      means(s) += levels.values(l) * (std::min(end, edge + 1) - std::max(start, edge));
    }
    start = end;
  }
  return means;
}

}  // namespace

// Herding: rows are added, and then exchanged, so that a few functions of each column keep their
// means.
Rows TypicalRows(const Rows& rows, const Vector& emphasis, Random& random) {
  if (rows.count() <= kBackground) return {rows.x, {}, rows.weights};
  const Indices candidates = PickCentres(rows.weights, kCandidates, random);
  const auto count = static_cast<Index>(candidates.size());
  const Vector shares = rows.weights / rows.weights.sum();
  Indices columns = Range(rows.x.cols());
  std::stable_sort(columns.begin(), columns.end(),
                   [&](Index a, Index b) { return emphasis(a) > emphasis(b); });
  const Index matched = std::min(rows.x.cols(), kMatchedColumns);
  Matrix shapes(count, 4 * matched);
  for (Index place = 0; place < matched; ++place) {
    const Index j = columns[place];
    const auto z = rows.x.col(j).array();
    Matrix all(rows.count(), 4);
    all << z, z.abs(), z.max(-0.5).min(0.5), z.abs().min(1.0);
    shapes.middleCols(4 * place, 4) = emphasis(j) * (TakeRows(all, candidates).rowwise() -
                                                     Multiply(shares.transpose(), all).row(0));
  }
  Vector costs = shapes.rowwise().squaredNorm() / 2;
  Indices chosen(kBackground);
  for (Index step = 0; step < kSweeps * kBackground; ++step) {
    Index& row = chosen[step % kBackground];
    if (step >= kBackground) AddProduct(costs, shapes, shapes.row(row).transpose(), -1);
    row = std::min_element(costs.begin(), costs.end()) - costs.begin();
    AddProduct(costs, shapes, shapes.row(row).transpose());
  }
  for (Index& row : chosen) row = candidates[row];
  return {TakeRows(rows.x, chosen), {}, Vector::Ones(kBackground)};
}

Rows ImaginedRows(const Rows& rows, Random& random) {
  const Index count = std::clamp<Index>(rows.count() / kBlendedRows, 1, kBackground);
  const Indices order = random.Permutation(rows.count());
  Matrix x = Matrix::Zero(count, rows.x.cols());
  for (Index i = 0; i < std::min(count * kBlendedRows, rows.count()); ++i)
    x.row(i % count) += rows.x.row(order[i]);
  for (Index j = 0; j < x.cols(); ++j) {
    Indices ranked = random.Permutation(count);
    std::stable_sort(ranked.begin(), ranked.end(),
                     [&](Index a, Index b) { return x(a, j) < x(b, j); });
    const Vector means = SliceMeans(Levels(rows.x.col(j), rows.weights), count);
    for (Index i = 0; i < count; ++i) x(ranked[i], j) = means(i);
  }
  return {x, {}, Vector::Ones(count)};
}

}  // namespace lsgdr::familiarity
