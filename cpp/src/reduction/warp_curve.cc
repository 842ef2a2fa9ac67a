#include "reduction/warp_curve.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "statistics/weighted.h"

namespace lsgdr::reduction {
namespace {

constexpr Index kMostPieces = 10;
// The prior on the logarithms of the slopes: a smooth part with this length, as a share of the
// pieces, and a rough part with this variance.
constexpr double kSmoothLength = 0.35;
constexpr double kRoughVariance = 0.1;
// Keeps every slope positive and finite.
constexpr double kMostLogSlope = 8;
// Values nearer than this, in standard deviations, differ by rounding alone.
constexpr double kLeastGap = 1e-6;

// A value counts as the root of its number of rows, so that a heap at zero takes few of the knots.
Vector PlaceKnots(const Vector& values, const Vector& weights) {
  std::map<double, double> counts;
  for (Index i = 0; i < values.size(); ++i) counts[values(i)] += weights(i) > 0 ? 1 : 0;
  double total = 0;
  for (const auto& [value, count] : counts) total += std::sqrt(count);
  const double step = total / kMostPieces;
  const double gap = kLeastGap * WeightedMoments(values, weights / weights.sum()).deviation;
  std::vector<double> knots;
  double below = 0;
  for (const auto& [value, count] : counts) {
    const double before = std::exchange(below, below + std::sqrt(count));
    const bool crosses = std::floor(below / step) > std::floor(before / step) || below == total;
    if (count > 0 && (knots.empty() || (crosses && value > knots.back() + gap)))
      knots.push_back(value);
  }
  return Vector::Map(knots.data(), static_cast<Index>(knots.size()));
}

// A root of the prior's covariance. A constant would only scale the input, so it is left out.
Matrix PriorShapes(Index pieces) {
  const Vector places = Vector::LinSpaced(pieces, 0, 1);
  Matrix covariance = GaussianKernel(places, places, kSmoothLength);
  covariance.diagonal().array() += kRoughVariance;
  const Vector ones = Vector::Ones(pieces);
  const Spectrum spectrum(Centred(Centred(covariance, ones).transpose(), ones));
  return spectrum.vectors.leftCols(pieces - 1) *
         spectrum.values.head(pieces - 1).cwiseSqrt().asDiagonal();
}

}  // namespace

WarpCurve::WarpCurve(const Vector& values, const Vector& weights)
    : knots_(PlaceKnots(values, weights)), shares_(weights / weights.sum()) {
  const Index pieces = knots_.size() - 1;
  if (pieces < 2) return;
  ramps_.resize(values.size(), pieces);
  for (Index p = 0; p < pieces; ++p)
    ramps_.col(p) = values.array().max(knots_(p)).min(knots_(p + 1)) - knots_(p);
  centres_ = Multiply(ramps_.transpose(), shares_);
  ramps_.rowwise() -= centres_.transpose();
  shapes_ = PriorShapes(pieces);
}

Vector WarpCurve::Slopes(const Vector& coordinates) const {
  const Vector slopes =
      Multiply(shapes_, coordinates).array().max(-kMostLogSlope).min(kMostLogSlope).exp();
  return slopes / WeightedMoments(Multiply(ramps_, slopes), shares_).deviation;
}

Vector WarpCurve::AtKnots(const Vector& coordinates) const {
  const Vector slopes = Slopes(coordinates);
  Vector values(knots_.size());
  values(0) = -centres_.dot(slopes);
  for (Index p = 0; p < slopes.size(); ++p)
    values(p + 1) = values(p) + slopes(p) * (knots_(p + 1) - knots_(p));
  return values;
}

Vector WarpCurve::AtRows(const Vector& coordinates) const {
  return Multiply(ramps_, Slopes(coordinates));
}

Matrix WarpCurve::Derivatives(const Vector& coordinates) const {
  const Vector slopes = Slopes(coordinates);
  Matrix derivatives = Multiply(ramps_, slopes.asDiagonal() * shapes_);
  const Vector warp = Multiply(ramps_, slopes);
  AddProduct(derivatives, warp, WeightedProduct(warp, shares_, derivatives), -1);
  return derivatives;
}

}  // namespace lsgdr::reduction
