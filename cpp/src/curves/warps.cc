// One increasing curve for each input, taken from its curves in all indices.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "curves/fit.h"
#include "curves/search.h"
#include "statistics/weighted.h"

namespace lsgdr::curves {
namespace {

// A curve whose increasing part has less than this correlation with it has a turn that matters, and
// its input is left for the link to bend.
constexpr double kLeastMonotony = 0.9;
// Bends that add less than this to twice the log-likelihood could be noise.
constexpr double kLeastBend = 10;
// A warp keeps this much of its column, in standard deviations, so that it is never level.
constexpr double kStraightPart = 0.02;

// The nearest values that never fall, by pooling adjacent violators.
Vector Isotonic(const Vector& values, const Vector& weights) {
  struct Pool {
    double mean;
    double weight;
    Index end;
  };
  std::vector<Pool> pools;
  for (Index t = 0; t < values.size(); ++t) {
    Pool pool{values(t), weights(t) + 1e-12, t + 1};
    for (; !pools.empty() && pools.back().mean > pool.mean; pools.pop_back()) {
      pool.weight += pools.back().weight;
      pool.mean += (pools.back().mean - pool.mean) * pools.back().weight / pool.weight;
    }
    pools.push_back(pool);
  }
  Vector fitted(values.size());
  for (auto pool = pools.rbegin(); pool != pools.rend(); ++pool)
    fitted.head(pool->end).setConstant(pool->mean);
  return fitted;
}

// At the knots, with the rows' mean 0 and variance 1. Empty if the curves do not rise or fall.
Vector WarpOf(const IndexModel& model, const AdditiveDesign::Curve& curve) {
  const Spline& spline = curve.spline;
  const Vector shares = model.setting().rows.weights / model.setting().rows.weights.sum();
  const auto standardised = [&](const Vector& values) -> Vector {
    const Moments moments = WeightedMoments(spline.AtRows(values), shares);
    return (values.array() - moments.mean) / (moments.deviation + 1e-200);
  };
  const Vector mass = spline.KnotSums(shares);
  Matrix all(mass.size(), model.dimension());
  double evidence = 0;
  for (Index a = 0; a < all.cols(); ++a) {
    const AdditiveFunction& index = model.indices()[a];
    evidence += index.Bend(curve).cwiseAbs2().dot(mass) * index.freedoms().sum() /
                (model.index_variances()(a) + 1e-12);
    // In units of the index's error, so that one that hardly matters has little say.
    all.col(a) = (index.Bend(curve) + index.coefficients()(1 + curve.column) * spline.knots()) /
                 std::sqrt(model.index_variances()(a) + 1e-12);
  }
  if (evidence < kLeastBend) return {};
  Vector main = standardised(Multiply(all, Spectrum(WeightedGram(all, mass)).vectors.col(0)));
  if (main.dot(mass.cwiseProduct(spline.knots())) < 0) main = -main;
  const Vector rising = standardised(Isotonic(main, mass));
  if (!(spline.AtRows(rising).cwiseProduct(spline.AtRows(main)).dot(shares) > kLeastMonotony))
    return {};
  return standardised(rising + kStraightPart * spline.knots());
}

}  // namespace

Matrix Warps(const Archive& straight, const Data& data, const AdaptiveOptions& options,
             Context& context) {
  const CurveSearch search(straight, data, options, context);
  Matrix table(0, 3);
  if (!search.model) return table;
  const Frame& frame = search.sample.frame;
  for (const AdditiveDesign::Curve& curve : search.setting->design.curves) {
    const Vector warp = WarpOf(*search.model, curve);
    const Index column = frame.columns[curve.column];
    table.conservativeResize(table.rows() + warp.size(), Eigen::NoChange);
    for (Index t = 0; t < warp.size(); ++t) {
      table.row(table.rows() - warp.size() + t) << static_cast<double>(column),
          frame.mean(column) + frame.scale(curve.column) * curve.spline.knots()(t),
          frame.mean(column) + frame.scale(curve.column) * warp(t);
    }
  }
  return table;
}

}  // namespace lsgdr::curves
