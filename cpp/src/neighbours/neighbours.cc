#include "neighbours/neighbours.h"

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>
#include <utility>

#include "kernels/kernels.h"

namespace lsgdr {
namespace {

using kernels::kLeafPoints;

using Candidate = std::pair<double, Index>;  // A squared distance and a point.

Index LeavesFor(Index points) { return (points + kLeafPoints - 1) / kLeafPoints; }

}  // namespace

// Queries that fall in the same leaf, and so want much the same other leaves.
class NeighbourIndex::Batch {
 public:
  Batch(const NeighbourIndex& tree, const Eigen::Ref<const Matrix>& queries, Neighbours& found)
      : tree_(tree), queries_(queries), found_(found), last_(found.points.rows() - 1) {}

  void Visit(Index node, const Indices& asking) {
    Indices near;
    near.reserve(asking.size());
    for (const Index query : asking) {
      if (MayHoldNeighbours(node, query)) near.push_back(query);
    }
    if (near.empty()) return;
    const Node& here = tree_.nodes_[node];
    if (here.leaf >= 0) {
      for (const Index query : near) Scan(here.leaf, query);
      return;
    }
    const bool below = queries_(here.axis, near.front()) < here.cut;
    Visit(below ? node + 1 : here.second_child, near);
    Visit(below ? here.second_child : node + 1, near);
  }

 private:
  bool MayHoldNeighbours(Index node, Index query) const {
    const auto point = queries_.col(query);
    const double gap =
        (point.cwiseMax(tree_.lower_.col(node)).cwiseMin(tree_.upper_.col(node)) - point)
            .squaredNorm();
    // The kernel rounds its distances differently.
    return gap * (1 - 1e-9) <= found_.squared_distances(last_, query);
  }

  void Scan(Index leaf, Index query) {
    double* distances = &found_.squared_distances(0, query);
    Index* points = &found_.points(0, query);
    std::array<double, kLeafPoints> scanned;
    std::uint64_t within =
        kernels_.leaf_distances(queries_.rows(), tree_.leaves_.col(leaf).data(),
                                queries_.col(query).data(), distances[last_], scanned.data());
    // The leaf's best are sorted first, so that a long list is shifted once for all of them.
    Index count = 0;
    for (; within != 0; within &= within - 1) {
      const int slot = __builtin_ctzll(within);
      const Candidate candidate{scanned[slot], tree_.order_[leaf * kLeafPoints + slot]};
      Index rank = count;
      for (; rank > 0 && candidate < fresh_[rank - 1]; --rank) fresh_[rank] = fresh_[rank - 1];
      fresh_[rank] = candidate;
      count = std::min(count, last_) + 1;
    }
    for (Index old = last_; count > 0;) {
      const Index rank = old + count;
      Candidate worst = fresh_[count - 1];
      if (old >= 0 && worst < Candidate{distances[old], points[old]}) {
        worst = {distances[old], points[old]};
        --old;
      } else {
        --count;
      }
      if (rank <= last_) std::tie(distances[rank], points[rank]) = worst;
    }
  }

  const kernels::Table& kernels_ = kernels::Active();
  const NeighbourIndex& tree_;
  const Eigen::Ref<const Matrix>& queries_;
  Neighbours& found_;
  Index last_;
  std::array<Candidate, kLeafPoints> fresh_;
};

NeighbourIndex::NeighbourIndex(const Eigen::Ref<const Matrix>& points)
    : lower_(points.rows(), 2 * LeavesFor(points.cols()) - 1),
      upper_(lower_.rows(), lower_.cols()),
      order_(Range(points.cols())),
      // The last leaf's empty slots are NaN, which is never within a bound.
      leaves_(Matrix::Constant(kLeafPoints * points.rows(), LeavesFor(points.cols()),
                               std::numeric_limits<double>::quiet_NaN())) {
  Split(points, 0, points.cols());
  for (Index at = 0; at < points.cols(); ++at) {
    Matrix::Map(leaves_.col(at / kLeafPoints).data(), kLeafPoints, points.rows())
        .row(at % kLeafPoints) = points.col(order_[at]).transpose();
  }
}

void NeighbourIndex::Split(const Eigen::Ref<const Matrix>& points, Index first, Index end) {
  const auto node = static_cast<Index>(nodes_.size());
  nodes_.emplace_back();
  lower_.col(node) = upper_.col(node) = points.col(order_[first]);
  for (Index at = first + 1; at < end; ++at) {
    lower_.col(node) = lower_.col(node).cwiseMin(points.col(order_[at]));
    upper_.col(node) = upper_.col(node).cwiseMax(points.col(order_[at]));
  }
  if (end - first <= kLeafPoints) {
    nodes_[node].leaf = first / kLeafPoints;
    return;
  }
  Index axis = 0;
  (upper_.col(node) - lower_.col(node)).maxCoeff(&axis);
  const Index middle = first + LeavesFor(end - first) / 2 * kLeafPoints;
  std::nth_element(order_.begin() + first, order_.begin() + middle, order_.begin() + end,
                   [&](Index a, Index b) { return points(axis, a) < points(axis, b); });
  nodes_[node].axis = axis;
  nodes_[node].cut = points(axis, order_[middle]);
  Split(points, first, middle);
  nodes_[node].second_child = static_cast<Index>(nodes_.size());
  Split(points, middle, end);
}

Index NeighbourIndex::LeafOf(const double* query) const {
  Index node = 0;
  while (nodes_[node].leaf < 0) {
    node = query[nodes_[node].axis] < nodes_[node].cut ? node + 1 : nodes_[node].second_child;
  }
  return nodes_[node].leaf;
}

Neighbours NeighbourIndex::Search(const Eigen::Ref<const Matrix>& queries, Index count,
                                  Context& context) const {
  std::vector<std::pair<Index, Index>> homes(queries.cols());
  for (Index i = 0; i < queries.cols(); ++i) homes[i] = {LeafOf(queries.col(i).data()), i};
  std::sort(homes.begin(), homes.end());
  std::vector<Indices> batches;
  for (Index i = 0; i < queries.cols(); ++i) {
    if (i == 0 || homes[i].first != homes[i - 1].first || batches.back().size() == kLeafPoints) {
      batches.emplace_back();
    }
    batches.back().push_back(homes[i].second);
  }
  Neighbours found{
      IndexMatrix::Zero(count, queries.cols()),
      Matrix::Constant(count, queries.cols(), std::numeric_limits<double>::infinity())};
  context.ParallelFor(static_cast<Index>(batches.size()),
                      [&](Index batch) { Batch(*this, queries, found).Visit(0, batches[batch]); });
  return found;
}

}  // namespace lsgdr
