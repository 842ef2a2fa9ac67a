#include "predictor/problem.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "runtime/random.h"

namespace lsgdr::predictor {
namespace {

constexpr Index kMostChecked = 3000;
constexpr double kAddedNoise = 0.05;

// A wild value is further outside the central 98% of its column than that is wide.
Matrix Winsorise(Matrix targets, Random& random) {
  for (auto column : targets.colwise()) {
    Vector sorted = column;
    std::sort(sorted.begin(), sorted.end());
    const Index trim = 1 + sorted.size() / 100;
    const double low = sorted(trim);
    const double high = sorted(sorted.size() - 1 - trim);
    if (sorted.size() >= 20 && high > low)
      column = column.cwiseMax(2 * low - high).cwiseMin(2 * high - low);
    if (targets.cols() == 1) continue;
    for (double& value : column) value += kAddedNoise * random.Normal();
  }
  return targets;
}

}  // namespace

Matrix EncodeTargets(const Rows& rows, const Vector& offsets) {
  return TargetTypeOf(rows.schema()).Outcomes(rows).rowwise() - offsets.transpose();
}

Problem::Problem(const Sample& sample, Index centres, std::uint64_t seed, Context& context)
    : sample(sample),
      target(TargetTypeOf(sample.schema())),
      centres(centres),
      seed(seed),
      context(context),
      offsets(Vector::Zero(has_classes() ? sample.classes : sample.y.cols())),
      emphasis(Vector::Ones(sample.count())) {
  if (has_classes()) {
    const Matrix indicators = EncodeTargets(sample, offsets);
    offsets = Multiply(indicators.transpose(), sample.weights / sample.weights.sum());
    emphasis = Multiply(indicators, offsets).cwiseMax(1e-6).cwiseSqrt().cwiseInverse();
  }
  targets = EncodeTargets(sample, offsets);
  Random random(seed, 0xc4ec);
  winsorised = has_classes() ? targets : Winsorise(targets, random);

  Vector chances = sample.weights.cwiseProduct(emphasis);
  chances = (chances * (kMostChecked / chances.sum())).cwiseMin(1);
  if (sample.count() <= kMostChecked) chances.setOnes();
  for (Index i = 0; i < sample.count(); ++i) {
    if (random.Uniform() < chances(i)) checked.push_back(i);
  }
  checked_shares = TakeRows(sample.weights, checked).cwiseQuotient(TakeRows(chances, checked));
  checked_shares /= checked_shares.sum();
  checked_targets = TakeRows(targets, checked);
}

double Problem::free_targets() const {
  return static_cast<double>(targets.cols() - (has_classes() ? 1 : 0));
}

double Problem::LowerBound(const Vector& gains, double errors) const {
  const double mean = gains.dot(checked_shares);
  return mean - errors * ((gains.array() - mean) * checked_shares.array()).matrix().norm();
}

}  // namespace lsgdr::predictor
