#include "predictor/problem.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "learning/softmax.h"
#include "predictor/ridge.h"
#include "runtime/random.h"
#include "runtime/require.h"
#include "statistics/groups.h"
#include "statistics/weighted.h"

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

Matrix HeldOutErrors(const Matrix& features, const Vector& weights,
                     const std::vector<Indices>& groups, Matrix residuals) {
  constexpr double kLeastSpare = 1e-12;
  if (groups.empty()) {
    const Vector leverages = weights.cwiseProduct(features.colwise().squaredNorm().transpose());
    return residuals.array().colwise() / (1 - leverages.array()).max(kLeastSpare);
  }
  for (const Indices& rows : groups) {
    const Vector roots = TakeRows(weights, rows).cwiseSqrt();
    const Matrix own = TakeColumns(features, rows) * roots.asDiagonal();
    Matrix errors = roots.asDiagonal() * TakeRows(residuals, rows);
    // (I - own' own)^-1 errors, through the smaller of the two Gram matrices.
    if (own.cols() <= own.rows()) {
      errors = FactorSafely(-Gram(own.transpose()), 1 + kLeastSpare).Solve(errors);
    } else {
      AddProduct(errors, own.transpose(),
                 FactorSafely(-Gram(own), 1 + kLeastSpare).Solve(Multiply(own, errors)));
    }
    for (Index i = 0; i < errors.rows(); ++i) residuals.row(rows[i]) = errors.row(i) / roots(i);
  }
  return residuals;
}

Problem::Problem(const Sample& sample, Index centres, std::uint64_t seed, Context& context)
    : sample(sample),
      target(TargetTypeOf(sample.schema())),
      centres(centres),
      seed(seed),
      context(context),
      offsets(Vector::Zero(has_classes() ? sample.classes : sample.y.cols())),
      emphasis(Vector::Ones(sample.count())),
      unit(GroupsOf(sample)) {
  if (unit.empty()) {
    unit = Range(sample.count());
  } else {
    groups.resize(CountGroups(unit, sample.count()));
    for (Index i = 0; i < sample.count(); ++i) groups[unit[i]].push_back(i);
  }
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
  if (sample.count() <= kMostChecked || has_groups()) chances.setOnes();
  for (Index i = 0; i < sample.count(); ++i) {
    if (random.Uniform() < chances(i)) checked.push_back(i);
  }
  checked_shares = TakeRows(sample.weights, checked).cwiseQuotient(TakeRows(chances, checked));
  checked_shares /= checked_shares.sum();
  checked_targets = TakeRows(targets, checked);
}

Sample RatesOf(const Sample& counts) {
  Sample rates = counts;
  const Vector exposures = RateWeights(counts.extras.at("exposure"));
  rates.extras.erase("exposure");
  rates.frame.extras.erase("exposure");
  rates.y.array().colwise() /= exposures.array();
  rates.weights.array() *= exposures.array();
  rates.frame.weight_scale *= rates.weights.mean();
  rates.weights /= rates.weights.mean();
  rates.effective_rows = rates.effective();
  rates.total_effective_rows *= rates.effective_rows / counts.effective_rows;
  const Moments moments = WeightedMoments(rates.y.col(0), rates.weights / rates.weights.sum());
  Require(moments.deviation > 1e-12 * moments.mean,
          "y is in proportion to the exposure in every row, but its rate must vary.");
  rates.frame.y_mean(0) = moments.mean;
  rates.frame.y_scale(0) = moments.deviation;
  rates.frame.StandardiseTarget(rates.y);
  return rates;
}

Matrix Problem::MeansFrom(const Matrix& predictors) const {
  if (has_identity_link()) return predictors;
  if (!has_classes())
    return sample.frame.y_mean(0) / sample.frame.y_scale(0) *
           (predictors.array().min(50.0).exp() - 1);
  return Softmax(predictors.rowwise() + offsets.array().max(1e-9).log().matrix().transpose())
             .rowwise() -
         offsets.transpose();
}

double Problem::free_targets() const {
  return static_cast<double>(targets.cols() - (has_classes() ? 1 : 0));
}

double Problem::LowerBound(const Vector& gains, double errors) const {
  const double mean = gains.dot(checked_shares);
  return mean - errors * std::sqrt(DesignEffect(gains)) *
                    ((gains.array() - mean) * checked_shares.array()).matrix().norm();
}

double Problem::DesignEffect(const Vector& values) const {
  if (groups.size() < 2) return 1;
  const Vector parts = (values.array() - values.dot(checked_shares)) * checked_shares.array();
  const Matrix sums = GroupSums(parts, unit);
  const auto count = static_cast<double>(groups.size());
  return std::max(1.0, count / (count - 1) * sums.squaredNorm() / (parts.squaredNorm() + 1e-300));
}

double Problem::Error(const Matrix& held_out) const {
  return (checked_targets - held_out).rowwise().squaredNorm().dot(checked_shares);
}

}  // namespace lsgdr::predictor
