#include "predictor/bends.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/prior_scale.h"
#include "learning/warp.h"

namespace lsgdr::predictor {
namespace {

constexpr Index kMostBends = 5;
// The log-likelihood that a logarithm must gain.
constexpr double kBendMargin = 1.5;
constexpr int kBendRounds = 2;

// About the logarithm of the distance from a point `gap` ranges below the values, or above them.
Warp LogarithmicWarp(const Vector& z, double gap) {
  const double distance = gap * (z.maxCoeff() - z.minCoeff() + 1e-9);
  Warp warp((gap > 0 ? z.minCoeff() : z.maxCoeff()) - distance, 3 / std::abs(distance), 0, 1);
  const Vector bent = z.unaryExpr([&](double value) { return Warped(warp, value); });
  warp(kOffset) = bent.mean();
  warp(kScale) = 1 / std::sqrt((bent.array() - bent.mean()).square().mean() + 1e-12);
  return warp;
}

// Returns whether any warp changed.
bool BendOnce(const Matrix& z, const Evaluate& evaluate, const Vector& point, Matrix& warps) {
  double least = evaluate(warps, point, false).value;
  bool changed = false;
  Vector scales = point.head(z.cols());
  for (Index count = 0; count < std::min(kMostBends, z.cols()); ++count) {
    Index j = 0;
    scales.maxCoeff(&j);
    scales(j) = kAbsent;
    // A logarithm would undo the shrinking of a column in which few rows differ.
    if (warps(kRate, j) != 0 || PriorScale(z.col(j), Vector::Ones(z.rows())) > 1) continue;
    Matrix tried = warps;
    double best = least;
    Warp chosen = IdentityWarp();
    for (const double side : {1, -1}) {
      for (const double gap : {2.0, 0.8, 0.35, 0.15}) {
        tried.col(j) = LogarithmicWarp(z.col(j), side * gap);
        const double value = evaluate(tried, point, false).value;
        if (!(value < best)) break;
        best = value;
        chosen = tried.col(j);
      }
      if (best < least) break;
    }
    if (!(best < least - kBendMargin)) continue;
    least = best;
    warps.col(j) = chosen;
    changed = true;
  }
  return changed;
}

}  // namespace

void Bend(const Matrix& z, const Evaluate& evaluate, Matrix& warps, Optimum& optimum) {
  if (optimum.point.size() - kVariances < z.cols()) return;
  for (int round = 0; round < kBendRounds && BendOnce(z, evaluate, optimum.point, warps); ++round)
    optimum = evaluate(warps, optimum.point, true);
}

}  // namespace lsgdr::predictor
