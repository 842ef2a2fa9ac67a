#include "adaptive/rare_levels.h"

#include <cmath>

#include "statistics/levels.h"
#include "target/target_type.h"

namespace lsgdr::adaptive {
namespace {

// In spreads of y from its median. The responses are clipped there.
constexpr double kFar = 4;
constexpr double kMostRareShare = 0.2;
// The share of a level's rows that must be far, on one side.
constexpr double kMostOfThem = 0.6;

}  // namespace

Vector TrustedWeights(const Rows& rows) {
  if (!TargetTypeOf(rows.schema()).IsOneNumber(rows)) return {};
  const Levels levels(rows.y.col(0), rows.weights);
  const Eigen::ArrayXd scaled = (rows.y.col(0).array() - levels.Quantile(0.5)) / levels.Spread();
  const Vector sides = (scaled.abs() > kFar).select(scaled.sign(), 0.0);
  if (sides.isZero()) return {};
  Vector trusted = (sides.array() == 0).select(rows.weights, 0.0);
  bool any = false;
  for (const auto column : rows.x.colwise()) {
    const double usual = Median({column.begin(), column.end()});
    const Vector rare = (column.array() != usual).cast<double>();
    const double count = rare.sum();
    if (count < 2 || count > kMostRareShare * static_cast<double>(rows.count()) ||
        std::abs(rare.dot(sides)) < kMostOfThem * count)
      continue;
    trusted = trusted.cwiseMax(rare.cwiseProduct(rows.weights));
    any = true;
  }
  return any ? trusted : Vector();
}

}  // namespace lsgdr::adaptive
