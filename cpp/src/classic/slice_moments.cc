#include "classic/slice_moments.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/require.h"
#include "statistics/levels.h"

namespace lsgdr::classic {
namespace {

// Slice h of target t is number t * slices + h. Without squares by slice, there is one in all.
class SliceSums {
 public:
  explicit SliceSums(const Archive& plan)
      : edges_(plan.Array("edges")), with_squares_(plan.Count("with_squares") == 1) {}

  void Add(const Block& block, Archive& sums) const {
    const Index inputs = block.x.cols();
    const Index slices = edges_.rows() + 1;
    const Index count = slices * edges_.cols();
    Matrix& weights = sums.Sum("weights", count);
    Matrix& totals = sums.Sum("totals", inputs, count);
    Matrix& squares = sums.Sum("squares", inputs, with_squares_ ? inputs * count : inputs);
    const Vector roots = block.weights.cwiseSqrt();
    const Matrix columns = (roots.asDiagonal() * block.x).transpose();
    std::vector<Indices> members(with_squares_ ? count : 0);
    for (Index target = 0; target < edges_.cols(); ++target) {
      const auto edges = edges_.col(target);
      for (Index i = 0; i < block.x.rows(); ++i) {
        const Index slice =
            target * slices +
            (std::lower_bound(edges.begin(), edges.end(), block.y(i, target)) - edges.begin());
        weights(slice) += block.weights(i);
        totals.col(slice) += roots(i) * columns.col(i);
        if (with_squares_) members[slice].push_back(i);
      }
    }
    if (!with_squares_) return AddLowerGram(squares, columns);
    for (Index slice = 0; slice < count; ++slice) {
      AddLowerGram(squares.middleCols(slice * inputs, inputs),
                   TakeColumns(columns, members[slice]));
    }
  }

 private:
  const Matrix& edges_;
  bool with_squares_;
};

const Pass kSliceSums("classic.slices", Pass::Make<SliceSums>);

// Each quantile moves to the nearest gap between values, so ties stay together. No more values
// than slices get a slice each.
Vector SliceEdges(const Levels& levels, Index slices) {
  const Index gaps = levels.values.size() - 1;
  std::vector<double> edges;
  Index gap = 0;
  for (Index cut = 1; cut <= std::min(slices - 1, gaps); ++cut) {
    if (gaps < slices) {
      gap = cut - 1;
    } else {
      // Of two gaps that are equally near but for rounding, the lower one.
      const double quantile = static_cast<double>(cut) / static_cast<double>(slices) - 1e-10;
      while (gap + 1 < gaps && levels.ranks(gap + 1) < quantile) ++gap;
    }
    const double edge = (levels.values(gap) + levels.values(gap + 1)) / 2;
    if (edges.empty() || edge > edges.back()) edges.push_back(edge);
  }
  return Vector::Map(edges.data(), static_cast<Index>(edges.size()));
}

Matrix PlanEdges(const Sample& sample, Index slices) {
  if (sample.classes > 0) {
    return Vector::LinSpaced(sample.classes - 1, 0.5, static_cast<double>(sample.classes) - 1.5);
  }
  // Slices of one row each would say nothing about y.
  slices = std::min(slices, sample.count() / 2);
  Matrix edges = Matrix::Constant(slices - 1, sample.y.cols(), INFINITY);
  for (Index target = 0; target < edges.cols(); ++target) {
    const Vector found = SliceEdges(Levels(sample.y.col(target), sample.weights), slices);
    edges.col(target).head(found.size()) = found;
  }
  return edges;
}

}  // namespace

SliceMoments SliceMoments::Mapped(const Matrix& map, Context& context) const {
  SliceMoments mapped{shares, Multiply(map.transpose(), means), squares};
  // One product a task, so that a cancelled fit need not wait for two.
  for (int side = 0; side < 2; ++side) {
    context.ParallelFor(static_cast<Index>(squares.size()), [&](Index slice) {
      Matrix& square = mapped.squares[slice];
      square = side == 0 ? Multiply(square, map) : Multiply(map.transpose(), square);
    });
  }
  return mapped;
}

Slicing SliceData(const Data& data, const Sample& sample, Index slices, bool with_squares,
                  Context& context) {
  const Index inputs = sample.x.cols();
  slices = sample.classes > 0 ? sample.classes : std::min(slices, sample.count());
  // Several partial sums are held at once.
  RequireMemory(12 * static_cast<double>(slices) * static_cast<double>(sample.y.cols() * inputs) *
                    static_cast<double>(with_squares ? inputs : 1),
                "n_slices or the classes of y give ", slices, " slices, which for ",
                sample.y.cols(), " target(s) and ", inputs, " inputs");
  Slicing slicing{Matrix::Zero(inputs, inputs), {}, PlanEdges(sample, slices)};
  slices = slicing.edges.rows() + 1;
  Archive plan;
  plan.Set("edges", slicing.edges);
  plan.SetCount("with_squares", with_squares ? 1 : 0);
  const Archive sums = SumRows(data, sample, kSliceSums, std::move(plan), context);

  const Matrix& weights = sums.Array("weights");
  const double total = weights.topRows(slices).sum();
  const auto square = [&](Index slice, double weight) {
    Matrix mean = sums.Array("squares").middleCols(slice * inputs, inputs) / weight;
    Symmetrise(mean);
    return mean;
  };
  for (Index slice = 0; slice < (with_squares ? slices : 1); ++slice) {
    slicing.covariance += square(slice, total);
  }
  for (Index target = 0; target < sample.y.cols(); ++target) {
    SliceMoments& moments = slicing.targets.emplace_back();
    Indices used;
    for (Index slice = target * slices; slice < (target + 1) * slices; ++slice) {
      if (weights(slice) < 1e-300) continue;
      used.push_back(slice);
      if (with_squares) moments.squares.push_back(square(slice, weights(slice)));
    }
    const Vector held = TakeRows(weights, used);
    moments.shares = held / total;
    moments.means = TakeColumns(sums.Array("totals"), used) * held.cwiseInverse().asDiagonal();
  }
  return slicing;
}

}  // namespace lsgdr::classic
