#include "dense/prior_grid.h"

#include <algorithm>
#include <cmath>

#include "learning/prior.h"

namespace lsgdr::dense {
namespace {

constexpr double kBandRatio = 1.25;
constexpr double kKneeRatio = 7;
constexpr double kLevelRatio = 1.7;
// The grid of t runs from this many degrees of freedom to where even the smallest component has
// this ratio of signal to noise, or the largest has the last.
constexpr double kLeastFreedom = 0.05;
constexpr double kMostLastRatio = 300;
constexpr double kMostFirstRatio = 1e14;

}  // namespace

PriorGrid::PriorGrid(const Vector& variances) : starts_{0} {
  for (Index c = 1; c < variances.size(); ++c) {
    if (variances(c) * kBandRatio < variances(starts_.back())) starts_.push_back(c);
  }
  sizes_.resize(static_cast<Index>(starts_.size()));
  variances_.resize(bands());
  starts_.push_back(variances.size());
  for (Index b = 0; b < bands(); ++b) {
    const auto band = variances.segment(starts_[b], starts_[b + 1] - starts_[b]);
    sizes_(b) = static_cast<double>(band.size());
    variances_(b) = band.mean() / variances(0);
  }
  Lay();
}

void PriorGrid::Lay() {
  std::vector<Vector> shapes{variances_, variances_.cwiseAbs2()};
  const auto knees =
      static_cast<int>(-std::log(variances_(bands() - 1)) / std::log(kKneeRatio)) + 1;
  for (int knee = 1; knee <= knees; ++knee) {
    shapes.emplace_back(variances_.array() / (variances_.array() + std::pow(kKneeRatio, -knee)));
    shapes.emplace_back(shapes.back().cwiseAbs2());
  }
  std::vector<Vector> ratios;
  std::vector<double> chances;
  for (std::size_t s = 0; s < shapes.size(); ++s) {
    const Vector& shape = shapes[s];
    const double least = kLeastFreedom / shape.dot(sizes_);
    const double most = std::min(kMostLastRatio / shape(bands() - 1), kMostFirstRatio / shape(0));
    const int levels = static_cast<int>(std::log(most / least) / std::log(kLevelRatio)) + 1;
    const double chance =
        s == 0 ? kPrior.plain_ridge_chance
               : (1 - kPrior.plain_ridge_chance) / static_cast<double>(shapes.size() - 1);
    for (int level = 0; level < levels; ++level) {
      ratios.emplace_back(least * std::pow(kLevelRatio, level) * shape);
      chances.push_back(chance / levels);
    }
  }
  lost_.resize(static_cast<Index>(ratios.size()), bands());
  charges_.resize(lost_.rows());
  for (Index g = 0; g < lost_.rows(); ++g) {
    const Vector lost = (1 + ratios[g].array()).inverse();
    lost_.row(g) = lost;
    charges_(g) = -sizes_.dot(lost.array().log().matrix()) - 2 * std::log(chances[g]);
  }
}

Vector PriorGrid::Spread(const Vector& values) const {
  Vector spread(starts_.back());
  for (Index b = 0; b < bands(); ++b)
    spread.segment(starts_[b], starts_[b + 1] - starts_[b]).setConstant(values(b));
  return spread;
}

PriorGrid::Average PriorGrid::Infer(const Vector& products, double total, double freedom) const {
  Vector squares(bands());
  for (Index b = 0; b < bands(); ++b)
    squares(b) = products.segment(starts_[b], starts_[b + 1] - starts_[b]).squaredNorm();
  const double outside = std::max(total - squares.sum(), 1e-13 * total) + 1e-200;
  const Vector noises = (Multiply(lost_, squares).array() + outside) / freedom;
  Vector chances = freedom * noises.array().log() + charges_.array();
  const double least = chances.minCoeff();
  chances.array() -= least;
  ExpInPlace(chances, -0.5);
  const double sum = chances.sum();
  return {Multiply(chances.transpose(), lost_).transpose() / sum, chances.dot(noises) / sum,
          least - 2 * std::log(sum)};
}

std::vector<Vector> PriorGrid::Ladder(int power) const {
  const Vector shape = variances_.array().pow(power);
  std::vector<Vector> rungs;
  double next = 0;
  for (Vector ratios = kLeastFreedom / shape.dot(sizes_) * shape;
       ratios(bands() - 1) < kMostLastRatio && ratios(0) < kMostFirstRatio; ratios *= kLevelRatio) {
    const Vector lost = (1 + ratios.array()).inverse();
    const double freedom = sizes_.sum() - sizes_.dot(lost);
    if (freedom < next) continue;
    rungs.push_back(lost);
    next = std::min(std::max(2 * freedom, 1.0), (freedom + sizes_.sum()) / 2);
  }
  return rungs;
}

}  // namespace lsgdr::dense
