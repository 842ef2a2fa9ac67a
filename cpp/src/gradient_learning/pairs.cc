#include "gradient_learning/pairs.h"

#include <algorithm>
#include <utility>

#include "kernels/kernels.h"
#include "linalg/large.h"

namespace lsgdr::gradient_learning {
namespace {

// The nearest rows never differ in a coarse column, such as a binary one. Random partners do.
constexpr Index kRandomPartners = 4;

}  // namespace

Pairs Pairs::Own(Index rows) {
  Pairs pairs;
  pairs.partners_ = IndexMatrix::NullaryExpr(1, rows, [](Index, Index row) { return row; });
  pairs.squared_distances_.setZero(1, rows);
  return pairs;
}

Pairs Pairs::Among(const Matrix& z, Index neighbours, Context& context) {
  if (neighbours == kAuto) {
    Pairs pairs = Between(z, z);
    pairs.squared_distances_.diagonal().setZero();
    return pairs;
  }
  const Index rows = z.cols();
  const Index groups = (rows + kGroupRows - 1) / kGroupRows;
  const Index most = rows / groups - 1;
  neighbours = std::min(neighbours, most);
  Pairs pairs;
  pairs.partners_.resize(1 + std::min(neighbours + kRandomPartners, most), rows);
  pairs.squared_distances_ = LargeMatrix(pairs.partners_.rows(), rows);
  context.ParallelFor(groups, [&](Index group) {
    const Index first = group * rows / groups;
    pairs.PairGroup(z, first, (group + 1) * rows / groups - first, neighbours, context);
  });
  return pairs;
}

void Pairs::PairGroup(const Matrix& z, Index first, Index count, Index neighbours,
                      Context& context) {
  const auto group = z.middleCols(first, count);
  const Neighbours near = NeighbourIndex(group).Search(group, neighbours + 1, context);
  for (Index j = 0; j < count; ++j) {
    auto partners = partners_.col(first + j);
    auto distances = squared_distances_.col(first + j);
    partners(0) = first + j;
    distances(0) = 0;
    Index slot = 1;
    for (Index rank = 0; slot <= neighbours; ++rank) {
      if (near.points(rank, j) == j) continue;
      partners(slot) = first + near.points(rank, j);
      distances(slot++) = near.squared_distances(rank, j);
    }
    for (Index other = (j + 1) % count; slot < width(); other = (other + 1) % count) {
      if ((partners.head(slot).array() == first + other).any()) continue;
      partners(slot) = first + other;
      distances(slot++) = (group.col(other) - group.col(j)).squaredNorm();
    }
  }
}

Pairs Pairs::Between(const Matrix& queries, const Matrix& z) {
  Pairs pairs;
  pairs.squared_distances_ = SquaredDistances(z.transpose(), queries.transpose());
  return pairs;
}

Matrix Pairs::Closeness(double bandwidth) const {
  Matrix closeness = LargeMatrix(width(), squared_distances_.cols());
  ExpInto(closeness, squared_distances_, -0.5 / (bandwidth * bandwidth));
  return closeness;
}

void Pairs::Take(Index first, const Vector& values, Output out) const {
  if (complete()) {
    out.colwise() = values;
    return;
  }
  for (Index j = 0; j < out.cols(); ++j) {
    for (Index e = 0; e < out.rows(); ++e) out(e, j) = values(partners_(e, first + j));
  }
}

void Pairs::Dots(Index first, const Matrix& vectors, const Matrix& points, Matrix& out) const {
  out.resize(width(), vectors.cols());
  if (complete()) return MultiplyInto(out, points.transpose(), vectors);
  kernels::Active().partner_dots(
      {points.rows(), width(), out.cols(), &partners_(0, first), points.data()}, vectors.data(),
      out.data());
}

void Pairs::Sums(Index first, const Eigen::Ref<const Matrix>& scalars, const Matrix& points,
                 Matrix& out) const {
  out.resize(points.rows(), scalars.cols());
  if (complete()) return MultiplyInto(out, points, scalars);
  kernels::Active().partner_sums(
      {points.rows(), width(), out.cols(), &partners_(0, first), points.data()}, scalars.data(),
      out.data());
}

}  // namespace lsgdr::gradient_learning
