#include "learning/marginal.h"

#include <algorithm>
#include <cmath>

#include "learning/softmax.h"
#include "statistics/levels.h"

namespace lsgdr {
namespace {

constexpr double kMostTies = 0.25;

double Ties(const Vector& y) { return Levels(y, Vector::Ones(y.size())).shares.maxCoeff(); }

}  // namespace

std::optional<Marginal> Marginal::Plain(const Vector& y, const Vector& weights) {
  if (Ties(y) > kMostTies) return std::nullopt;
  return Marginal(y, weights, IdentityWarp());
}

std::optional<Marginal> Marginal::Bent(const Vector& y, const Vector& weights) {
  if (Ties(y) > kMostTies) return std::nullopt;
  const std::optional<Warp> warp = FitWarpToQuantiles(y, weights);
  if (!warp) return std::nullopt;
  return Marginal(y, weights, *warp);
}

Marginal::Marginal(const Vector& y, const Vector& weights, const Warp& warp)
    : warp_(warp), rounding_variance_(std::pow(Ties(y), 2) / 2) {
  const Levels levels(WarpColumns(warp, y), weights);
  warp_(kOffset) = levels.Quantile(0.5);
  warp_(kScale) = 1 / levels.Spread();
  stretch_ = 2 * weights.sum() * std::log(warp_(kScale));
  if (is_warped())
    stretch_ -=
        (((y.array() - warp(kAnchor)).square() + std::pow(warp(kRate), -2)).log() * weights.array())
            .sum();
  const Array scaled = Scaled(y);
  const Residuals alone{scaled, Array::Constant(y.size(), rounding_variance_), Outliers(scaled)};
  Matrix scores;
  Mixture single;
  baseline_ = 2 * single.Refit(alone, weights, 5, scores);
  Mixture mixture = single.Split(alone, weights, 6);
  baseline_ = std::min(baseline_, 2 * mixture.Refit(alone, weights, 40, scores) + mixture.Charge());
}

void Marginal::ShareBaseline(Marginal& other) {
  const double least = std::min(baseline_ - stretch_, other.baseline_ - other.stretch_);
  baseline_ = least + stretch_;
  other.baseline_ = least + other.stretch_;
}

Marginal::Marginal(const Archive& archive)
    : warp_(archive.Array("warp", kWarpParts, 1)),
      rounding_variance_(archive.Number("rounding_variance")) {}

Archive Marginal::ToArchive() const {
  Archive archive;
  archive.Set("warp", warp_);
  archive.SetNumber("rounding_variance", rounding_variance_);
  return archive;
}

Array Marginal::Scaled(const Eigen::Ref<const Vector>& y) const {
  if (!is_warped()) return ((y.array() - warp_(kOffset)) * warp_(kScale)).max(-1e9).min(1e9);
  // As Warped, for all rows at once.
  const Array t = (warp_(kRate) * (y.array() - warp_(kAnchor))).max(-1e150).min(1e150);
  const Array bent = t.sign() * Logarithms(t.abs() + (1 + t.square()).sqrt()).array();
  return (warp_(kScale) * (bent - warp_(kOffset))).max(-1e9).min(1e9);
}

// From two points, one deviation either side of the mean.
Matrix Marginal::Unscaled(const Array& means, const Array& deviations) const {
  const auto unscaled = [&](const Array& scaled) -> Array {
    Array bent = scaled / warp_(kScale) + warp_(kOffset);
    if (!is_warped()) return bent;
    return bent.unaryExpr(
        [&](double value) { return std::sinh(std::clamp(value, -100.0, 100.0)) / warp_(kRate); });
  };
  const Array high = unscaled(means + deviations);
  const Array low = unscaled(means - deviations);
  Matrix summaries(means.size(), 2);
  summaries.col(0) = warp_(kAnchor) + (high + low) / 2;
  summaries.col(1) = (high - low) / 2;
  return summaries;
}

Array Marginal::Outliers(const Array& scaled) {
  return (3.141592653589793 * (1 + scaled.square())).inverse();
}

Array InverseScales(const Eigen::Ref<const Vector>& log_scales) {
  Vector inverses = log_scales.cwiseMax(-kMostLogScale).cwiseMin(kMostLogScale);
  ExpInPlace(inverses, -1);
  return inverses;
}

}  // namespace lsgdr
