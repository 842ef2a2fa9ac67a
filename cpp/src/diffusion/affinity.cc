#include "diffusion/affinity.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "linalg/interrupt.h"
#include "runtime/require.h"

namespace lsgdr::diffusion {
namespace {

constexpr Index kSitesPerTask = 256;
// The widths are measured on this many neighbours.
constexpr Index kNear = 10;
// Widening gives each row this many links whose exponents are at most this. More would blur the
// barrier between classes, and fewer would leave stray rows cut off.
constexpr Index kStrongLinks = 5;
constexpr double kStrongExponent = 4;

void ForBlocks(Index rows, Context& context, const std::function<void(Index, Index)>& task) {
  context.ParallelFor((rows + kSitesPerTask - 1) / kSitesPerTask, [&](Index block) {
    task(block * kSitesPerTask, std::min(kSitesPerTask, rows - block * kSitesPerTask));
  });
}

double SquaredChange(const Sites& from, Index i, const Sites& to, Index j, Difference difference) {
  const Index dimensions = from.points.rows();
  const auto step = to.points.col(j) - from.points.col(i);
  double total = 0;
  for (Index first = 0; first < from.gradients.rows(); first += dimensions) {
    const double here = from.gradients.col(i).segment(first, dimensions).dot(step);
    const double there = to.gradients.col(j).segment(first, dimensions).dot(step);
    total += difference == Difference::kSymmetric ? (here + there) * (here + there) / 4
                                                  : (here * here + there * there) / 2;
  }
  return total;
}

// A site's first link is to itself.
Index NearCount(const Links& links) { return std::min(kNear, links.near.points.rows() - 1); }

}  // namespace

Sites MakeSites(Matrix points, const std::optional<GradientLearningModel>& learner,
                Context& context) {
  Sites sites{std::move(points), {}};
  const Index dimensions = sites.points.rows();
  sites.gradients.resize(learner ? learner->outputs() * dimensions : 0, sites.points.cols());
  if (!learner) return sites;
  const ConstMatrixView scales = learner->Array("output_scales");
  ForBlocks(sites.points.cols(), context, [&](Index first, Index count) {
    auto gradients = sites.gradients.middleCols(first, count);
    learner->Gradient(ViewOf(sites.points.middleCols(first, count).transpose()),
                      ViewOf(gradients.transpose()));
    for (Index k = 0; k < scales.rows; ++k) {
      gradients.middleRows(k * dimensions, dimensions) /= scales(k);
    }
  });
  return sites;
}

Links::Links(const Sites& from, const Sites& to, const NeighbourIndex& index, Index count,
             Difference difference, Context& context)
    : near(index.Search(from.points, count, context)), squared_changes(count, from.points.cols()) {
  ForBlocks(from.points.cols(), context, [&](Index first, Index rows) {
    for (Index i = first; i < first + rows; ++i) {
      for (Index e = 0; e < count; ++e) {
        squared_changes(e, i) = SquaredChange(from, i, to, near.points(e, i), difference);
      }
    }
  });
}

Affinity::Affinity(const Links& links, bool adaptive) : adaptive_(adaptive) {
  const Vector reaches = links.near.squared_distances.row(NearCount(links));
  distance_width_ = std::max(4 * Median({reaches.begin(), reaches.end()}), 1e-100);
  change_width_ = links.squared_changes.middleRows(1, NearCount(links)).mean();
}

Affinity::Affinity(const Archive& model)
    : distance_width_(model.Number("distance_width")),
      change_width_(model.Number("change_width")),
      adaptive_(model.Count("adaptive", 0, 1) == 1) {
  Require<FormatError>(distance_width_ > 0 && change_width_ >= 0,
                       "The model's widths must be positive.");
}

void Affinity::Write(Archive& model) const {
  model.SetNumber("distance_width", distance_width_);
  model.SetNumber("change_width", change_width_);
  model.SetCount("adaptive", adaptive_ ? 1 : 0);
}

Matrix Affinity::PlainExponents(const Links& links) const {
  Matrix exponents = links.near.squared_distances / distance_width_;
  if (change_width_ > 0) exponents += links.squared_changes / change_width_;
  return exponents.cwiseMin(1e300);
}

Vector Affinity::Widenings(const Links& links) const {
  Vector widenings = Vector::Ones(links.near.points.cols());
  if (!adaptive_) return widenings;
  Matrix exponents = PlainExponents(links);
  const Index rank = std::min(kStrongLinks, exponents.rows() - 1);
  for (Index i = 0; i < widenings.size(); ++i) {
    Interruptible::Check();
    double* first = &exponents(0, i);
    std::nth_element(first, first + rank, first + exponents.rows());
    widenings(i) = std::max(1.0, first[rank] / kStrongExponent);
  }
  return widenings;
}

Matrix Affinity::Exponents(const Links& links, const Vector& from, const Vector& to) const {
  Matrix exponents = PlainExponents(links);
  for (Index i = 0; i < exponents.cols(); ++i) {
    for (Index e = 0; e < exponents.rows(); ++e) {
      exponents(e, i) /= std::max(from(i), to(links.near.points(e, i)));
    }
  }
  return exponents;
}

}  // namespace lsgdr::diffusion
