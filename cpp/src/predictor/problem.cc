#include "predictor/problem.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "predictor/ridge.h"
#include "runtime/random.h"
#include "statistics/groups.h"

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

Problem::Problem(const Sample& sample, Index centres, std::uint64_t seed, Context& context,
                 const Sample* counts)
    : sample(sample),
      counts(counts),
      target(TargetTypeOf(sample.schema())),
      family(FamilyOf(observed().schema())),
      centres(centres),
      seed(seed),
      context(context),
      offsets(family.offsets(sample)),
      outcomes(family.units(sample)),
      targets(EncodeTargets(sample, offsets)),
      emphasis(Vector::Ones(sample.count())),
      unit(GroupsOf(sample)) {
  if (unit.empty()) {
    unit = Range(sample.count());
  } else {
    groups.resize(CountGroups(unit, sample.count()));
    for (Index i = 0; i < sample.count(); ++i) groups[unit[i]].push_back(i);
  }
  Random random(seed, 0xc4ec);
  winsorised = family.measured ? Winsorise(targets, random) : targets;
  if (!family.measured)
    emphasis = Multiply(target.Outcomes(sample), offsets).cwiseMax(1e-6).cwiseSqrt().cwiseInverse();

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
