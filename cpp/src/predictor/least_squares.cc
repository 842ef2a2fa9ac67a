#include "predictor/least_squares.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "predictor/linear.h"

namespace lsgdr::predictor {
namespace {

constexpr int kMostIterations = 50;
// The search ends after this many steps that gain less than this share of the error.
constexpr int kPatience = 3;
constexpr double kLeastIterationGain = 1e-3;
constexpr Index kMostSlopeValues = Index{1} << 24;
// Early stopping shrinks too little when the signal is weak, so the predictions are also scaled.
constexpr double kLeastShrinkage = 0.02;

// Held-out sums of products of the target y, the prediction f and its change t along the step.
enum HeldOutSum : char { kYY, kYF, kYT, kFF, kFT, kTT, kHeldOutSums };

// There is a system for each fold and target, and then for each target on all rows. Without
// "steps" in the plan it sums x' y for each, and otherwise x' x times its step.
class StepSums {
 public:
  explicit StepSums(const Archive& plan) : plan_(plan) {}

  void Add(const Block& block, Archive& sums) const {
    const Matrix y = EncodeTargets(block, plan_.Array("offsets"));
    const Index targets = y.cols();
    AddProduct(sums.Sum("targets", targets), y.transpose(), block.weights);
    if (!plan_.Has("probe")) return;
    const Indices folds = FoldsOf(block, plan_.Array("probe"));
    const bool steps = plan_.Has("steps");
    Matrix values = steps ? block.Times(plan_.Array("steps")) : y.replicate(1, kLinearFolds + 1);
    const Matrix fitted = steps ? block.Times(plan_.Array("fold_slopes")) : 0 * values;
    Matrix& held_out = sums.Sum("held_out", kHeldOutSums, values.cols());
    for (Index i = 0; i < block.count(); ++i) {
      for (Index c = 0; c < targets; ++c) {
        const Index system = folds[i] * targets + c;
        const double f = fitted(i, system);
        const double t = std::exchange(values(i, system), 0);
        held_out.col(system) += block.weights(i) * Eigen::Matrix<double, kHeldOutSums, 1>(
                                                       y(i, c) * y(i, c), y(i, c) * f, y(i, c) * t,
                                                       f * f, f * t, t * t);
      }
    }
    block.AddTransposeTimes(block.weights.asDiagonal() * values,
                            sums.Sum("products", plan_.Array("probe").rows(), values.cols()));
  }

 private:
  const Archive& plan_;
};

const Pass kStepSums("predictor.steps", Pass::Make<StepSums>);

Eigen::ArrayXd ColumnProducts(const Matrix& a, const Matrix& b) {
  return a.cwiseProduct(b).colwise().sum().transpose();
}

// The best slopes so far, for each target.
class BestSlopes {
 public:
  BestSlopes(Index inputs, Index targets, bool pooled)
      : slopes(Matrix::Zero(inputs, (kLinearFolds + 1) * targets)),
        errors_(Vector::Constant(targets, INFINITY)),
        pooled_(pooled) {}

  // After steps of these `lengths`. Returns each target's held-out error.
  Eigen::ArrayXd Offer(const Matrix& tried, const Matrix& held_out, const Eigen::ArrayXd& lengths) {
    const Index targets = errors_.size();
    const auto sum = [&](Index row) -> Eigen::ArrayXd {
      return held_out.row(row).transpose().array();
    };
    const auto total = [&](const Vector& systems) -> Eigen::ArrayXd {
      const Vector each = systems.reshaped(targets, kLinearFolds + 1).rowwise().sum();
      return pooled_ ? Vector(Vector::Constant(targets, each.sum())) : each;
    };
    const Eigen::ArrayXd yf = total(sum(kYF) + lengths * sum(kYT));
    const Eigen::ArrayXd ff = total(sum(kFF) + lengths * (2 * sum(kFT) + lengths * sum(kTT)));
    const Eigen::ArrayXd factors = (yf / (ff + 1e-300)).max(kLeastShrinkage).min(1.0);
    const Vector errors = total(sum(kYY)) - factors * (2 * yf - factors * ff);
    for (Index system = 0; system < slopes.cols(); ++system) {
      const Index t = system % targets;
      if (errors(t) < errors_(t)) slopes.col(system) = factors(t) * tried.col(system);
    }
    errors_ = errors_.cwiseMin(errors);
    return errors;
  }

  Matrix slopes;

 private:
  Vector errors_;
  bool pooled_;
};

// Preconditioning by the squares of `units` is the same as fitting the columns in those units.
void Iterate(const std::function<Archive(const Matrix&, const Matrix&)>& multiply, Matrix residuals,
             const Vector& units, Index targets, BestSlopes& best) {
  Matrix slopes = 0 * residuals;
  Matrix steps = units.cwiseAbs2().asDiagonal() * residuals;
  Eigen::ArrayXd sizes = ColumnProducts(steps, residuals);
  Eigen::ArrayXd least = Eigen::ArrayXd::Constant(targets, INFINITY);
  for (int iteration = 0, idle = 0; iteration < kMostIterations && idle < kPatience; ++iteration) {
    const Archive sums = multiply(steps, slopes.leftCols(kLinearFolds * targets));
    const Matrix& products = sums.Array("products");
    const Eigen::ArrayXd curvatures = ColumnProducts(steps, products);
    const Eigen::ArrayXd lengths = (curvatures > 1e-200).select(sizes / curvatures, 0);
    slopes += steps * lengths.matrix().asDiagonal();
    residuals -= products * lengths.matrix().asDiagonal();
    const Eigen::ArrayXd errors = best.Offer(slopes, sums.Array("held_out"), lengths);
    idle = (errors < (1 - kLeastIterationGain) * least).any() ? 0 : idle + 1;
    least = least.min(errors);
    const Eigen::ArrayXd next = Multiply(residuals.cwiseAbs2().transpose(), units.cwiseAbs2());
    steps = units.cwiseAbs2().asDiagonal() * residuals +
            steps * (next / (sizes + 1e-300)).matrix().asDiagonal();
    sizes = next;
  }
}

}  // namespace

Vector FoldProbe(Index inputs, std::uint64_t seed) {
  Random random(seed, 0x9b);
  Vector probe(inputs);
  for (double& value : probe) value = random.Normal();
  return probe.normalized();
}

Indices FoldsOf(const Block& block, const Matrix& probe) {
  // Coarse enough that rounding seldom changes a key.
  constexpr double kKeysPerUnit = 1e5;
  const Matrix keys =
      block.schema().group ? block.extras.at("group") : kKeysPerUnit * block.Times(probe);
  Indices folds(block.count());
  for (Index i = 0; i < block.count(); ++i) {
    const auto key = static_cast<std::int64_t>(std::floor(std::fmod(keys(i), 1e18)));
    folds[i] = Random(static_cast<std::uint64_t>(key)).Below(kLinearFolds);
  }
  return folds;
}

PartialLeastSquares FitPartialLeastSquares(const Data& data, const Survey& survey,
                                           const Vector& probe, Context& context) {
  const bool measured = FamilyOf(data.schema()).measured;
  const Index inputs = probe.size();
  const Index targets = measured ? survey.frame.y_scale.size() : data.schema().classes;
  if (inputs * (kLinearFolds + 1) * targets > kMostSlopeValues)
    return {Matrix(inputs, 0), Matrix(inputs, 0)};
  Archive plan;
  plan.SetCount(kProductsOnly, 1);
  plan.Set("offsets", Vector::Zero(targets));
  const auto sum = [&](Archive full) {
    return SumRows(data, survey.frame, survey.rows, kStepSums, std::move(full), context);
  };
  if (!measured) plan.Set("offsets", sum(plan).Array("targets") / static_cast<double>(survey.rows));
  plan.Set("probe", probe);
  const Matrix moments = sum(plan).Array("products");
  const auto multiply = [&](const Matrix& steps, const Matrix& fold_slopes) {
    Archive full = plan;
    full.Set("steps", steps);
    full.Set("fold_slopes", fold_slopes);
    return sum(std::move(full));
  };
  BestSlopes best(inputs, targets, !measured);
  for (const Vector& units : UnitsToTry(survey.frame.scale))
    Iterate(multiply, moments, units, targets, best);
  return {best.slopes.rightCols(targets), best.slopes.leftCols(kLinearFolds * targets)};
}

}  // namespace lsgdr::predictor
