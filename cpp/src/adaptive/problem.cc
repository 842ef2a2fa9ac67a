#include "adaptive/problem.h"

#include <algorithm>
#include <utility>

#include "adaptive/rare_levels.h"
#include "data/prior_scale.h"
#include "learning/link.h"
#include "linalg/symmetric.h"
#include "runtime/random.h"
#include "runtime/require.h"
#include "selection/folds.h"
#include "statistics/groups.h"

namespace lsgdr::adaptive {
namespace {

// Whether most groups of several rows have several values of each target. In the others, an
// intercept would leave no noise at all.
bool VariesInGroups(const Problem& problem) {
  const Indices& groups = problem.groups;
  const Vector sizes = GroupSums(Vector::Ones(problem.count()), groups);
  const double grouped = (sizes.array() > 1).select(sizes, 0).sum();
  const Matrix means = sizes.cwiseInverse().asDiagonal() * GroupSums(problem.y, groups);
  const Matrix spreads = GroupSums((problem.y - TakeRows(means, groups)).cwiseAbs2(), groups);
  const Vector least = spreads.rowwise().minCoeff();
  return (least.array() > 1e-20).select(sizes, 0).sum() > 0.9 * grouped &&
         grouped > 0.1 * sizes.sum();
}

// PriorScale for a column whose effect rests on a few rows. Commoner labels keep their standard
// deviation, since shrinking them too hides directions that they carry.
double ScaleOf(const Vector& column, const Vector& weights) {
  constexpr double kFewRows = 10;
  const double scale = PriorScale(column, weights);
  // An indicator of m of n rows has a scale of about sqrt(n / m) / 2.
  return 4 * scale * scale * kFewRows > weights.sum() ? scale : 1;
}

}  // namespace

Problem::Problem(const Sample& sample, const AdaptiveOptions& options, Index searched,
                 Context& context, Covariates adjusted)
    : Rows(sample),
      covariates(std::move(adjusted)),
      scales(sample.x.cols()),
      target(TargetTypeOf(schema())),
      groups(GroupsOf(sample)),
      options(options),
      context(context) {
  weights *= sample.effective_rows / weights.sum();
  for (Index j = 0; j < inputs(); ++j) {
    scales(j) = ScaleOf(x.col(j), weights);
    x.col(j) /= scales(j);
  }
  covariance = WeightedGram(x, weights) / rows();
  responses = target.Features(*this);
  if (!covariates.empty()) responses = Decorrelated(covariates.Residuals(responses), weights, 1e-6);
  const Index group_count = CountGroups(groups, count());
  Require(group_count >= 2, "groups has 1 distinct value among the rows in use, but must have at",
          " least 2.");
  if (group_count == count() && sample.whole) groups.clear();
  support = SupportPrior(options, sample.frame, covariance,
                         rows() / DesignEffect(x, x, weights, groups), searched);
  if (!groups.empty()) {
    design_effect = std::min(DesignEffect(x, responses, weights, groups), rows() / 2);
    has_intercepts = covariates.empty() && VariesInGroups(*this) &&
                     HasLocations(*this, target.Families(*this)[0]);
    if (!has_intercepts) weights /= std::exchange(design_effect, 1);
    // A row has this many times more mates in all of the data than in the sample.
    const double ratio = sample.total_effective_rows / sample.effective_rows;
    sample_suffices = !sample.whole && 1 + (design_effect - 1) * ratio > ratio;
  }
  sample_suffices = sample_suffices || (!sample.whole && !covariates.empty());
  if (covariates.empty()) trusted = TrustedWeights(*this);
  Random random(options.seed, 1);
  centres = PickCentres(weights, options.centres, random);
}

Problem Problem::WithWhiteInputs(Matrix z) const {
  Problem white = *this;
  const Index k = z.cols();
  white.x = std::move(z);
  white.covariance.setIdentity(k, k);
  white.support = SupportPrior({}, IdentityFrame(white.schema()), white.covariance, rows(), k);
  return white;
}

bool HasLocations(const Problem& problem, const Family& family) {
  const Matrix z = problem.x.leftCols(1);
  const Link link(Basis(z, problem.weights, 1, 0), z, problem, family);
  return !family.last_resort &&
         std::all_of(link.laws.begin(), link.laws.end(),
                     [](const Law::Pointer& law) { return law->AveragesOver(0); });
}

Whitened::Whitened(const Problem& problem, const Indices& inputs) {
  const Matrix whitener = Whitener(TakeColumns(TakeRows(problem.covariance, inputs), inputs), 1e-9);
  map.setZero(problem.inputs(), whitener.cols());
  for (Index j = 0; j < whitener.rows(); ++j) map.row(inputs[j]) = whitener.row(j);
  x = Multiply(problem.x, map);
}

Matrix Whitened::Locate(const Problem& problem, const Matrix& directions) const {
  Matrix located = Multiply(map.transpose(), Multiply(problem.covariance, directions));
  // A direction that these inputs cannot express still needs a place.
  Random random(problem.options.seed, 2);
  for (auto column : located.colwise()) {
    const double nudge = 1e-9 * column.norm() + 1e-100;
    for (double& entry : column) entry += nudge * random.Normal();
  }
  return Orthonormalise(std::move(located));
}

}  // namespace lsgdr::adaptive
