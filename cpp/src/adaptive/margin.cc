#include "adaptive/margin.h"

#include <algorithm>
#include <cmath>

#include "statistics/levels.h"

namespace lsgdr::adaptive {
namespace {

constexpr double kMostTies = 0.25;

double Ties(const Vector& y) { return Levels(y, Vector::Ones(y.size())).shares.maxCoeff(); }

// The share of the quantiles' variance that a line through the normal quantiles leaves.
double Abnormality(const Array& quantiles, const Array& normal) {
  const Array centred = quantiles - quantiles.mean();
  return 1 - std::pow((centred * normal).sum(), 2) /
                 (centred.square().sum() * normal.square().sum() + 1e-300);
}

}  // namespace

Array Margin::Warp::Apply(const Array& y) const {
  if (unit == 0) return y;
  return y.unaryExpr([this](double value) { return std::asinh((value - origin) / unit); });
}

std::optional<Margin> Margin::Plain(const Vector& y, const Vector& weights) {
  if (Ties(y) > kMostTies) return std::nullopt;
  return Margin(y, weights, {});
}

std::optional<Margin> Margin::Warped(const Vector& y, const Vector& weights) {
  if (Ties(y) > kMostTies) return std::nullopt;
  const Levels levels(y, weights);
  const Array ranks = Array::LinSpaced(49, 0.02, 0.98);
  const Array quantiles = ranks.unaryExpr([&](double rank) { return levels.Quantile(rank); });
  // Tukey's approximation, up to a factor.
  const Array normal = ranks.pow(0.14) - (1 - ranks).pow(0.14);
  const double plain = Abnormality(quantiles, normal);
  if (plain < 0.1) return std::nullopt;
  Warp best;
  double least = plain / 3;
  for (const double rank : {0.0, 0.5, 1.0}) {
    for (const double unit : {1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001}) {
      const Warp warp{levels.Quantile(rank), unit * levels.Spread()};
      const double abnormality = Abnormality(warp.Apply(quantiles), normal);
      if (abnormality < least) {
        least = abnormality;
        best = warp;
      }
    }
  }
  if (best.unit == 0) return std::nullopt;
  return Margin(y, weights, best);
}

Margin::Margin(const Vector& y, const Vector& weights, Warp warp)
    : warp_(warp), grain_(std::pow(Ties(y), 2) / 2) {
  const Levels levels(warp.Apply(y), weights);
  centre_ = levels.Quantile(0.5);
  spread_ = levels.Spread();
  stretch_ = -2 * weights.sum() * std::log(spread_);
  if (warp.unit > 0)
    stretch_ -=
        (((y.array() - warp.origin).square() + warp.unit * warp.unit).log() * weights.array())
            .sum();
  const Array scaled = Scaled(y);
  const Residuals alone{scaled, Array::Constant(y.size(), grain_), Outliers(scaled)};
  Noise single;
  baseline_ = 2 * single.Refit(alone, weights, 5);
  Noise mixture = single.Split(alone, weights, 6);
  baseline_ = std::min(baseline_, 2 * mixture.Refit(alone, weights, 40) + mixture.Charge());
}

void Margin::ShareBaseline(Margin& other) {
  const double least = std::min(baseline_ - stretch_, other.baseline_ - other.stretch_);
  baseline_ = least + stretch_;
  other.baseline_ = least + other.stretch_;
}

Margin::Margin(const Archive& archive) {
  const Matrix& values = archive.Array("margin", 5, 1);
  warp_ = {values(0), values(1)};
  centre_ = values(2);
  spread_ = values(3);
  grain_ = values(4);
}

Archive Margin::ToArchive() const {
  Archive archive;
  archive.Sum("margin", 5) << warp_.origin, warp_.unit, centre_, spread_, grain_;
  return archive;
}

Array Margin::Scaled(const Eigen::Ref<const Vector>& y) const {
  return ((warp_.Apply(y) - centre_) * (1 / spread_)).max(-1e9).min(1e9);
}

Array Margin::Outliers(const Array& scaled) {
  return (3.141592653589793 * (1 + scaled.square())).inverse();
}

Array InverseScales(const Eigen::Ref<const Vector>& log_scales) {
  Vector inverses = log_scales.cwiseMax(-kMostLogScale).cwiseMin(kMostLogScale);
  ExpInPlace(inverses, -1);
  return inverses;
}

}  // namespace lsgdr::adaptive
