#include "learning/warp.h"

#include <algorithm>

#include "statistics/levels.h"
#include "statistics/weighted.h"

namespace lsgdr {
namespace {

// A warp must raise the normal log-likelihood by this much a row.
constexpr double kLeastWarpGain = 0.05;

Warp FitWarp(Vector z) {
  std::sort(z.begin(), z.end());
  const Index count = z.size();
  const Index steps = ((z.tail(count - 1) - z.head(count - 1)).array() > 1e-9).count();
  if (steps < 3) return IdentityWarp();
  const Vector shares = Vector::Constant(count, 1 / static_cast<double>(count));
  const Moments plain = WeightedMoments(z, shares);
  Warp best(0, 0, plain.mean, 1 / plain.deviation);
  double most = kLeastWarpGain - std::log(plain.deviation);
  // One wild value inflates the deviation, but not the quartiles.
  const double quartiles = z(count - 1 - count / 4) - z(count / 4);
  const double spread =
      quartiles > 1e-9 ? std::min(plain.deviation, 2 * quartiles) : plain.deviation;
  for (const double anchor : {z(0), (z(count / 2) + z((count - 1) / 2)) / 2, z(count - 1)}) {
    for (const double sharpness : {0.5, 1.0, 2.0, 4.0, 8.0, 16.0}) {
      const double rate = sharpness / spread;
      const Eigen::ArrayXd t = rate * (z.array() - anchor);
      const Eigen::ArrayXd roots = (1 + t.square()).sqrt();
      const Moments bent = WeightedMoments((t.sign() * (t.abs() + roots).log()).matrix(), shares);
      const double likelihood = std::log(rate / bent.deviation) - roots.log().mean();
      if (likelihood > most + 1e-9) {
        most = likelihood;
        best << anchor, rate, bent.mean, 1 / bent.deviation;
      }
    }
  }
  return best;
}

// The share of the quantiles' variance that a line through the normal quantiles leaves.
double Abnormality(const Eigen::ArrayXd& quantiles, const Eigen::ArrayXd& normal) {
  const Eigen::ArrayXd centred = quantiles - quantiles.mean();
  return 1 - std::pow((centred * normal).sum(), 2) /
                 (centred.square().sum() * normal.square().sum() + 1e-300);
}

}  // namespace

std::optional<Warp> FitWarpToQuantiles(const Vector& y, const Vector& weights) {
  const Levels levels(y, weights);
  const Eigen::ArrayXd ranks = Eigen::ArrayXd::LinSpaced(49, 0.02, 0.98);
  const Eigen::ArrayXd quantiles =
      ranks.unaryExpr([&](double rank) { return levels.Quantile(rank); });
  // Tukey's approximation, up to a factor.
  const Eigen::ArrayXd normal = ranks.pow(0.14) - (1 - ranks).pow(0.14);
  const double plain = Abnormality(quantiles, normal);
  if (plain < 0.1) return std::nullopt;
  std::optional<Warp> best;
  double least = plain / 3;
  for (const double rank : {0.0, 0.5, 1.0}) {
    for (const double unit : {1.0, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001}) {
      const Warp warp(levels.Quantile(rank), 1 / (unit * levels.Spread()), 0, 1);
      const double abnormality = Abnormality(WarpColumns(warp, quantiles), normal);
      if (abnormality < least) {
        least = abnormality;
        best = warp;
      }
    }
  }
  return best;
}

Matrix IdentityWarps(Index count) { return IdentityWarp().replicate(1, count); }

Matrix FitWarps(const Matrix& z) {
  Matrix warps(Index{kWarpParts}, z.cols());
  for (Index j = 0; j < z.cols(); ++j) warps.col(j) = FitWarp(z.col(j));
  return warps;
}

Matrix WarpColumns(const Matrix& warps, const Matrix& z) {
  return Matrix::NullaryExpr(z.rows(), z.cols(),
                             [&](Index i, Index j) { return Warped(warps.col(j), z(i, j)); });
}

}  // namespace lsgdr
