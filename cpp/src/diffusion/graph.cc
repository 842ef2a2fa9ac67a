#include "diffusion/graph.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kernels/kernels.h"
#include "linalg/interrupt.h"

namespace lsgdr::diffusion {
namespace {

constexpr Index kRowsPerTask = 2048;

// Whether the search from j's neighbour e found j too. Distances are the same bits both ways.
bool IsMutual(const Neighbours& near, Index e, Index j) {
  const Index other = near.points(e, j);
  const Index last = near.points.rows() - 1;
  return std::pair(near.squared_distances(e, j), j) <=
         std::pair(near.squared_distances(last, other), near.points(last, other));
}

}  // namespace

Graph::Graph(const Neighbours& near, const Matrix& affinities, const Vector& weights)
    : starts_(weights.size() + 1) {
  const auto for_entries = [&](const auto& visit) {
    for (Index j = 0; j < affinities.cols(); ++j) {
      Interruptible::Check();
      for (Index e = 0; e < affinities.rows(); ++e) {
        visit(j, near.points(e, j), affinities(e, j));
        if (!IsMutual(near, e, j)) visit(near.points(e, j), j, affinities(e, j));
      }
    }
  };
  for_entries([&](Index row, Index /*column*/, double /*value*/) { ++starts_[row + 1]; });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  columns_.resize(starts_.back());
  values_.resize(starts_.back());
  Indices next = starts_;
  for_entries([&](Index row, Index column, double value) {
    columns_[next[row]] = column;
    values_[next[row]++] = value;
  });

  arrivals_ = weights.cwiseQuotient(Times(weights));
  const Vector degrees = arrivals_.cwiseProduct(Times(arrivals_));
  stationary_ = (degrees / degrees.sum()).cwiseSqrt();
  const Vector factors = arrivals_.cwiseQuotient(degrees.cwiseSqrt());
  for (Index row = 0; row < size(); ++row) {
    Interruptible::Check();
    for (Index at = starts_[row]; at < starts_[row + 1]; ++at) {
      values_[at] *= factors(row) * factors(columns_[at]);
    }
  }
}

Vector Graph::Times(const Vector& values) const {
  Vector product = Vector::Zero(values.size());
  for (Index row = 0; row < values.size(); ++row) {
    Interruptible::Check();
    for (Index at = starts_[row]; at < starts_[row + 1]; ++at) {
      product(row) += values_[at] * values(columns_[at]);
    }
  }
  return product;
}

void Graph::Step(const Matrix& vectors, double scale, double shift, Matrix& out,
                 Context& context) const {
  const kernels::Table& table = kernels::Active();
  context.ParallelFor((size() + kRowsPerTask - 1) / kRowsPerTask, [&](Index block) {
    Vector sums(vectors.rows());
    for (Index row = block * kRowsPerTask; row < std::min(size(), (block + 1) * kRowsPerTask);
         ++row) {
      const Index first = starts_[row];
      table.partner_sums(
          {vectors.rows(), starts_[row + 1] - first, 1, &columns_[first], vectors.data()},
          &values_[first], sums.data());
      out.col(row) = scale * (sums - shift * vectors.col(row)) - out.col(row);
    }
  });
}

}  // namespace lsgdr::diffusion
