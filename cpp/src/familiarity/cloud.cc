#include "familiarity/cloud.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/require.h"

namespace lsgdr::familiarity {
namespace {

using Scores = Eigen::Matrix<double, Eigen::Dynamic, 1, 0, kMostAxes>;

// A point starts to be foreign at this many times the usual remoteness, and is wholly so at twice
// that.
constexpr double kForeign = 2;

}  // namespace

Axes Axes::Read(const Archive& part, Index inputs) {
  const Matrix& directions = part.Array("axes", Archive::kAny, inputs);
  Axes axes{part.Array("centre", inputs, 1), directions,
            part.Array("variances", directions.rows(), 1)};
  Require<FormatError>(directions.rows() <= kMostAxes && (axes.variances.array() > 0).all(),
                       "The model's rows must have at most ", kMostAxes,
                       " axes, with positive variances.");
  return axes;
}

void Axes::Write(Archive& part) const {
  part.Set("centre", centre);
  part.Set("axes", directions);
  part.Set("variances", variances);
}

Distances Axes::Of(const double* point) const {
  Scores scores = Scores::Zero(variances.size());
  double whole = 0;
  for (Index j = 0; j < centre.size(); ++j) {
    const double step = point[j] - centre(j);
    scores += step * directions.col(j);
    whole += step * step;
  }
  if (!std::isfinite(whole)) return {std::numeric_limits<double>::infinity(), 0};
  return {scores.cwiseAbs2().cwiseQuotient(variances).sum(),
          std::max(whole - scores.squaredNorm(), 0.0)};
}

double Remoteness(Distances distances, Distances units) {
  return std::max(distances.along / units.along, distances.off / units.off);
}

Cloud::Cloud(const Archive& part, Index inputs)
    : axes_(Axes::Read(part, inputs)),
      units_{part.Number("unit_along"), part.Number("unit_off")},
      levels_(part.Array("levels", Archive::kAny, 1)),
      tails_(part.Array("tails", levels_.size() + 1, 1)) {
  Require<FormatError>(units_.along > 0 && units_.off > 0 && levels_.size() > 0 &&
                           std::is_sorted(levels_.begin(), levels_.end()) && levels_(0) >= 0 &&
                           tails_.minCoeff() >= 0 && tails_.maxCoeff() <= 1,
                       "The model's distances must ascend, and have chances from 0 to 1.");
  const Matrix squares = axes_.directions.cwiseAbs2().transpose();
  curvatures_ = Multiply(squares, axes_.variances.cwiseInverse()) / units_.along +
                (1 - squares.rowwise().sum().array()).max(0.0).matrix() / units_.off;
}

double Cloud::PValue(const double* point) const {
  const double remoteness = RemotenessOf(point);
  const Index place =
      std::lower_bound(levels_.begin(), levels_.end(), remoteness) - levels_.begin();
  // Beyond all held-out rows it falls as Markov's bound does, so that far rows keep their order.
  return tails_(place) * (place < levels_.size() ? 1 : levels_(place - 1) / remoteness);
}

// The reconstruction-based contributions of Alcala and Qin (2009).
Vector Cloud::Blame(const double* point) const {
  Vector step = Vector::Map(point, axes_.centre.size()) - axes_.centre;
  if (step.size() > 0) step /= std::max(step.cwiseAbs().maxCoeff(), 1.0);
  const Vector factors = (axes_.variances * units_.along).array().inverse() - 1 / units_.off;
  const Vector pulls =
      step / units_.off + Multiply(axes_.directions.transpose(),
                                   factors.cwiseProduct(Multiply(axes_.directions, step)));
  return pulls.cwiseAbs2().cwiseQuotient(curvatures_);
}

Extrapolation::Extrapolation(const Archive& part, Index inputs, Index outputs)
    : cloud_(part, inputs),
      usual_(part.Number("usual")),
      limits_(part.Array("limits", inputs, kLimitParts)),
      targets_(part.Array("targets", outputs, 2)) {
  Require<FormatError>(usual_ > 0 && (limits_.rightCols(2).array() >= 0).all(),
                       "The model's variances beyond its rows must not be negative.");
}

Extrapolation::Reach Extrapolation::At(const double* point) const {
  Reach reach{0, std::clamp(cloud_.RemotenessOf(point) / (kForeign * usual_) - 1, 0.0, 1.0)};
  for (Index j = 0; j < limits_.rows(); ++j) {
    const double below = std::max(limits_(j, kLeast) - point[j], 0.0);
    const double above = std::max(point[j] - limits_(j, kMost), 0.0);
    reach.beyond += limits_(j, kBelowRate) * below * below + limits_(j, kAboveRate) * above * above;
  }
  return reach;
}

// A foreign point's y is one more draw from the law of all, wherever its mean has strayed to.
double Extrapolation::Variance(Reach reach, Index output, double mean) const {
  const double spread = std::sqrt(reach.beyond + reach.foreign) * targets_(output, 1);
  const double stray = std::sqrt(reach.foreign) * (mean - targets_(output, 0));
  return spread * spread + stray * stray;
}

}  // namespace lsgdr::familiarity
