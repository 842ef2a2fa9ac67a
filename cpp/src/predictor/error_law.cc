#include "predictor/error_law.h"

#include <algorithm>
#include <cmath>

namespace lsgdr::predictor {
namespace {

// The chance of a larger error falls as its power -3.
constexpr double kTailRate = 3;
constexpr Index kLastKnot = kGridKnots - 1;

struct Cell {
  Index knot;
  double share;  // Of the way to the next knot.
};

// For a value within the grid.
Cell CellOf(double value) {
  const double place = (value + kGridEdge) / kGridStep;
  const Index knot = std::min(static_cast<Index>(place), kLastKnot - 1);
  return {knot, place - static_cast<double>(knot)};
}

}  // namespace

const Grid& GridErrors() {
  static const Grid errors = Grid::LinSpaced(-kGridEdge, kGridEdge).array().sinh();
  return errors;
}

Index NearestKnot(double error) {
  return std::lround((std::clamp(std::asinh(error), -kGridEdge, kGridEdge) + kGridEdge) /
                     kGridStep);
}

ErrorLaw::ErrorLaw(const Grid& density) : density_(density) {
  below_(0) = density(0) / kTailRate;
  for (Index k = 0; k < kLastKnot; ++k)
    below_(k + 1) = below_(k) + kGridStep * (density(k) + density(k + 1)) / 2;
  const double total = below_(kLastKnot) + density(kLastKnot) / kTailRate;
  density_ /= total;
  below_ /= total;
}

double ErrorLaw::Quantile(double level) const {
  if (!(level > below_(0))) return std::sinh(std::log(level / below_(0)) / kTailRate - kGridEdge);
  if (!(level < below_(kLastKnot))) {
    const double rest = (1 - level) * kTailRate / density_(kLastKnot);
    return std::sinh(kGridEdge - std::log(std::min(rest, 1.0)) / kTailRate);
  }
  const Index knot =
      std::upper_bound(below_.begin() + 1, below_.end() - 1, level) - below_.begin() - 1;
  const double mass = (level - below_(knot)) / kGridStep;
  const double low = density_(knot);
  const double reached =
      std::sqrt(std::max(low * low + 2 * (density_(knot + 1) - low) * mass, 0.0));
  const double share = std::min(2 * mass / (low + reached), 1.0);
  return std::sinh((static_cast<double>(knot) + share) * kGridStep - kGridEdge);
}

double ErrorLaw::Below(double error) const {
  const double value = std::asinh(error);
  if (!(std::abs(value) < kGridEdge)) {
    const double fall = std::exp(kTailRate * (kGridEdge - std::abs(value))) / kTailRate;
    return value < 0 ? density_(0) * fall : 1 - density_(kLastKnot) * fall;
  }
  const auto [knot, share] = CellOf(value);
  return below_(knot) +
         kGridStep * share * (density_(knot) + share * (density_(knot + 1) - density_(knot)) / 2);
}

double ErrorLaw::LogDensity(double error) const {
  const double value = std::asinh(error);
  const double stretch = std::log(std::hypot(1.0, error));
  if (!(std::abs(value) < kGridEdge)) {
    return std::log(density_(value < 0 ? 0 : kLastKnot)) +
           kTailRate * (kGridEdge - std::abs(value)) - stretch;
  }
  const auto [knot, share] = CellOf(value);
  return std::log(density_(knot) + share * (density_(knot + 1) - density_(knot))) - stretch;
}

double ErrorLaw::MeanSquare() const {
  const double edge = GridErrors()(0);
  const double beyond = (density_(0) + density_(kLastKnot)) * edge * edge / (kTailRate - 2);
  return kGridStep * density_.dot(GridErrors().cwiseAbs2()) + beyond;
}

}  // namespace lsgdr::predictor
