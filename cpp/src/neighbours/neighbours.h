// Exact nearest neighbours, from a k-d tree with large leaves. In few dimensions it skips most
// leaves, and in many it becomes a vectorised scan that reads each leaf once for many queries.
#pragma once

#include <vector>

#include "linalg/dense.h"
#include "runtime/context.h"

namespace lsgdr {

using IndexMatrix = Eigen::Matrix<Index, Eigen::Dynamic, Eigen::Dynamic>;

// A column for each query, nearest first. Ties go to the earlier point.
struct Neighbours {
  IndexMatrix points;
  Matrix squared_distances;
};

class NeighbourIndex {
 public:
  // One point a column, and at least one. Coordinates must be at most 1e100 in size.
  explicit NeighbourIndex(const Eigen::Ref<const Matrix>& points);

  // `count` is from 1 to the number of points. A query that is one of the points finds itself, at
  // a distance of exactly zero. Its answer does not depend on the other queries.
  Neighbours Search(const Eigen::Ref<const Matrix>& queries, Index count, Context& context) const;

 private:
  class Batch;

  // A node's first child follows it.
  struct Node {
    Index leaf = -1;
    Index second_child = 0;
    Index axis = 0;
    double cut = 0;
  };

  void Split(const Eigen::Ref<const Matrix>& points, Index first, Index end);
  Index LeafOf(const double* query) const;

  std::vector<Node> nodes_;
  Matrix lower_;  // The corners of each node's box.
  Matrix upper_;
  Indices order_;  // The points, leaf by leaf.
  Matrix leaves_;  // A column for each leaf, holding its points as the rows of a matrix.
};

}  // namespace lsgdr
