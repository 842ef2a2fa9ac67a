#include "predictor/warp.h"

#include <algorithm>

#include "data/survey.h"

namespace lsgdr::predictor {
namespace {

// A warp must raise the normal log-likelihood by this much a row.
constexpr double kLeastWarpGain = 0.05;

Eigen::Vector4d FitWarp(Vector z) {
  std::sort(z.begin(), z.end());
  const Index count = z.size();
  const Index steps = ((z.tail(count - 1) - z.head(count - 1)).array() > 1e-9).count();
  if (steps < 3) return {0, 0, 0, 1};
  const Vector shares = Vector::Constant(count, 1 / static_cast<double>(count));
  const Moments plain = WeightedMoments(z, shares);
  Eigen::Vector4d best(0, 0, plain.mean, 1 / plain.deviation);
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

}  // namespace

Matrix IdentityWarps(Index count) {
  Matrix warps = Matrix::Zero(kWarpParts, count);
  warps.row(kScale).setOnes();
  return warps;
}

Matrix FitWarps(const Matrix& z) {
  Matrix warps(Index{kWarpParts}, z.cols());
  for (Index j = 0; j < z.cols(); ++j) warps.col(j) = FitWarp(z.col(j));
  return warps;
}

Matrix WarpColumns(const Matrix& warps, const Matrix& z) {
  return Matrix::NullaryExpr(z.rows(), z.cols(),
                             [&](Index i, Index j) { return Warp(warps, j, z(i, j)); });
}

}  // namespace lsgdr::predictor
