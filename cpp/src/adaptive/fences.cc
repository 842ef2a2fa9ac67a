#include "adaptive/fences.h"

#include <algorithm>
#include <cmath>

#include "statistics/levels.h"
#include "statistics/weighted.h"

namespace lsgdr::adaptive {
namespace {

// In lengths of the range that holds the middle 90% of an input's distinct values.
constexpr double kReach = 10;
constexpr double kNoLimit = 1e300;

}  // namespace

Fences::Fences(const Matrix& x, const Vector& weights)
    : least_(Vector::Constant(x.cols(), -kNoLimit)),
      most_(-least_),
      mean_(x.cols()),
      scale_(x.cols()) {
  for (Index j = 0; j < x.cols(); ++j) {
    // x is standardised, so without a value this large there is no need to sort.
    if (x.col(j).cwiseAbs().maxCoeff() < 4) continue;
    const Vector values = Levels(x.col(j), weights).values;
    const Index margin = values.size() / 20;
    if (margin == 0) continue;
    const double low = values(margin);
    const double high = values(values.size() - 1 - margin);
    least_(j) = low - kReach * (high - low);
    most_(j) = high + kReach * (high - low);
  }
  Matrix near = x;
  Vector shares = weights;
  if (SetAside(near, shares) > x.rows() / 5) {
    // So many far rows are ordinary.
    least_.setConstant(-kNoLimit);
    most_ = -least_;
    near = x;
    shares = weights;
  }
  shares /= shares.sum();
  for (Index j = 0; j < x.cols(); ++j) {
    const Moments moments = WeightedMoments(near.col(j), shares);
    mean_(j) = moments.mean;
    scale_(j) = most_(j) < kNoLimit && moments.deviation > 0 ? moments.deviation : 1;
  }
}

Fences::Fences(const Archive& archive)
    : least_(archive.Array("least", Archive::kAny, 1)),
      most_(archive.Array("most", least_.size(), 1)),
      mean_(archive.Array("mean", least_.size(), 1)),
      scale_(archive.Array("scale", least_.size(), 1)) {}

Archive Fences::ToArchive() const {
  Archive archive;
  archive.Set("least", least_);
  archive.Set("most", most_);
  archive.Set("mean", mean_);
  archive.Set("scale", scale_);
  return archive;
}

Index Fences::Apply(Matrix& x, Vector& weights) const {
  const Index far = SetAside(x, weights);
  for (Index j = 0; j < x.cols(); ++j) x.col(j) = (x.col(j).array() - mean_(j)) * (1 / scale_(j));
  return far;
}

Index Fences::SetAside(Matrix& x, Vector& weights) const {
  Eigen::ArrayX<bool> far = Eigen::ArrayX<bool>::Zero(x.rows());
  for (Index j = 0; j < x.cols(); ++j) {
    if (most_(j) == kNoLimit) continue;
    far = far || x.col(j).array() < least_(j) || x.col(j).array() > most_(j);
    x.col(j) = x.col(j).cwiseMax(least_(j)).cwiseMin(most_(j));
  }
  // Not zero, since weights must be positive.
  weights = far.select(1e-12 * weights, weights);
  return far.count();
}

}  // namespace lsgdr::adaptive
