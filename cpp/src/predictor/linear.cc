#include "predictor/linear.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "data/prior_scale.h"

namespace lsgdr::predictor {
namespace {

// Penalties are the largest eigenvalue times 10^(step / 4). The signal in spectra lies in very
// small eigenvalues, so they go down to where rounding takes over.
constexpr int kLeastStep = -52;
constexpr int kMostStep = 12;
constexpr double kLeastEigenvalue = 1e-14;
// Held-out error chooses the penalty, since it does not assume that the prior is right. The
// evidence counts this much beside it, which settles the cases where the error is flat or erratic.
constexpr double kEvidenceShare = 0.1;
constexpr double kAlikeSpreads = 0.1;

// Sums over the rows of [1, x] and the targets.
class NormalEquations {
 public:
  explicit NormalEquations(const Archive& plan) : offsets_(plan.Array("offsets")) {}

  void Add(const Block& block, Archive& sums) const {
    const Vector roots = block.weights.cwiseSqrt();
    const Matrix targets = roots.asDiagonal() * EncodeTargets(block, offsets_);
    const Matrix x = block.x.transpose() * roots.asDiagonal();
    AddLowerGram(sums.Sum("gram", x.rows(), x.rows()), x);
    AddProduct(sums.Sum("moments", x.rows(), targets.cols()), x, targets);
    AddProduct(sums.Sum("targets", targets.cols()), targets.transpose(), roots);
    sums.Sum("squares", targets.cols()) += targets.colwise().squaredNorm().transpose();
  }

 private:
  Vector offsets_;
};

const Pass kNormalEquations("predictor.linear", Pass::Make<NormalEquations>);

// The regression on the principal components of the centred columns.
struct Components {
  Vector variances;  // Their sums of squares.
  Matrix scores;     // Components x checked rows.
  Matrix moments;    // Components x targets.
  // From the components' coefficients to the columns'.
  std::function<Matrix(const Matrix&)> to_slopes;
  Vector means;    // Of the targets.
  Vector squares;  // Their centred sums of squares.
  double rows;
};

Spectrum PositivePart(const Matrix& gram) {
  Spectrum spectrum(gram);
  const Index rank = (spectrum.values.array() > kLeastEigenvalue * spectrum.values(0)).count();
  spectrum.values.conservativeResize(rank);
  spectrum.vectors.conservativeResize(Eigen::NoChange, rank);
  return spectrum;
}

Components OfColumns(const Problem& problem, const Archive& sums, const Vector& units) {
  const Spectrum spectrum =
      PositivePart(units.asDiagonal() * sums.Array("gram") * units.asDiagonal());
  const Matrix axes = units.asDiagonal() * spectrum.vectors;
  const auto rows = static_cast<double>(RowsIn(sums));
  const Vector means = sums.Array("targets") / rows;
  return {spectrum.values,
          Multiply(TakeRows(problem.sample.x, problem.checked), axes).transpose(),
          Multiply(axes.transpose(), sums.Array("moments")),
          [axes](const Matrix& coefficients) { return Multiply(axes, coefficients); },
          means,
          sums.Array("squares") - rows * means.cwiseAbs2(),
          rows};
}

Components OfRows(const Problem& problem, const Vector& units) {
  const Sample& sample = problem.sample;
  const Vector roots = sample.weights.cwiseSqrt();
  const Spectrum spectrum = PositivePart(Gram(roots.asDiagonal() * sample.x * units.asDiagonal()));
  const Vector lengths = spectrum.values.cwiseSqrt();
  const Matrix duals = roots.asDiagonal() * spectrum.vectors * lengths.cwiseInverse().asDiagonal();
  const Matrix scores = roots.cwiseInverse().asDiagonal() * spectrum.vectors * lengths.asDiagonal();
  const auto to_slopes = [&sample, units, duals](const Matrix& coefficients) -> Matrix {
    return units.cwiseAbs2().asDiagonal() *
           Multiply(sample.x.transpose(), Multiply(duals, coefficients));
  };
  return {spectrum.values,
          TakeRows(scores, problem.checked).transpose(),
          Multiply(scores.transpose(), sample.weights.asDiagonal() * problem.targets),
          to_slopes,
          Vector::Zero(problem.targets.cols()),
          Multiply(problem.targets.cwiseAbs2().transpose(), sample.weights),
          static_cast<double>(sample.count())};
}

class RidgePath {
 public:
  struct Point {
    Matrix coefficients;
    Matrix errors;  // Of the held-out predictions.
    double parameters;
    // Minus two log-likelihoods, for each column of the losses.
    Vector held_out_cost;
    Vector marginal_cost;
  };

  RidgePath(const Problem& problem, Components components)
      : problem_(problem), components_(std::move(components)) {}

  const Components& components() const { return components_; }

  // Over a coarse grid, and then between its best points.
  const Point& Best(Index loss) {
    const auto cost = [&](int step) {
      return At(step).held_out_cost(loss) + kEvidenceShare * At(step).marginal_cost(loss);
    };
    int best = kMostStep;
    const auto attempt = [&](int step) {
      if (step >= kLeastStep && step <= kMostStep && cost(step) < cost(best) - 1e-6) best = step;
    };
    const double smallest = components_.variances.minCoeff();
    for (int step = kMostStep; step >= kLeastStep && Penalty(step) > 1e-7 * smallest; step -= 4) {
      attempt(step);
    }
    for (const int stride : {2, 1}) {
      for (const int step : {best + stride, best - stride}) attempt(step);
    }
    return At(best);
  }

 private:
  double Penalty(int step) const { return components_.variances(0) * std::pow(10, step / 4.0); }

  const Point& At(int step) {
    auto found = points_.find(step);
    if (found == points_.end()) found = points_.emplace(step, Solve(Penalty(step))).first;
    return found->second;
  }

  Point Solve(double penalty) const {
    problem_.context.Check();
    const Components& c = components_;
    const Vector inverses = (c.variances.array() + penalty).inverse();
    Point point{inverses.asDiagonal() * c.moments, {}, inverses.dot(c.variances), {}, {}};
    Matrix white(1 + c.scores.rows(), c.scores.cols());
    white.row(0).setConstant(1 / std::sqrt(c.rows));
    white.bottomRows(c.scores.rows()) = inverses.cwiseSqrt().asDiagonal() * c.scores;
    point.errors =
        HeldOutErrors(white, TakeRows(problem_.sample.weights, problem_.checked), problem_.groups,
                      (problem_.checked_targets.rowwise() - c.means.transpose()) -
                          Multiply(c.scores.transpose(), point.coefficients));
    const auto log_losses = [&](const Matrix& errors, const Vector& shares) -> Vector {
      return (Multiply(problem_.target.Losses(errors).transpose(), shares).array() + 1e-300).log();
    };
    point.held_out_cost =
        log_losses(point.errors, problem_.checked_shares) / problem_.checked_shares.squaredNorm();
    const Vector unexplained =
        (c.squares - c.moments.cwiseProduct(point.coefficients).colwise().sum().transpose())
            .cwiseMax(1e-14 * c.squares);
    point.marginal_cost =
        (c.rows - 1) * log_losses(unexplained.cwiseSqrt().transpose(), Vector::Ones(1)).array() +
        (c.variances.array() / penalty).log1p().sum();
    // The evidence takes the rows to be independent and equally weighted.
    point.marginal_cost *=
        problem_.has_groups() ? 0 : 1 / (c.rows * problem_.checked_shares.squaredNorm());
    return point;
  }

  const Problem& problem_;
  Components components_;
  std::map<int, Point> points_;
};

}  // namespace

std::vector<Vector> UnitsToTry(const Vector& scales) {
  std::vector<Vector> units{Vector::Ones(scales.size())};
  const Eigen::ArrayXd logs = scales.array().log();
  if ((logs - logs.mean()).square().mean() > kAlikeSpreads * kAlikeSpreads)
    units.emplace_back((scales / scales.maxCoeff()).cwiseMax(1e-50));
  return units;
}

LinearFit FitLinear(const Data& data, const Problem& problem) {
  const Sample& sample = problem.sample;
  const Index inputs = sample.x.cols();
  const Index targets = problem.targets.cols();
  // A group's rows outside the sample could not be held out with it.
  const bool on_sample = sample.whole || problem.has_groups();
  const bool by_rows = on_sample && sample.count() < inputs;
  Archive sums;
  if (!by_rows) {
    Archive plan;
    plan.Set("offsets", problem.offsets);
    sums = on_sample ? SumRows(sample.AsData(), IdentityFrame(sample.schema()), sample.count(),
                               kNormalEquations, std::move(plan), problem.context)
                     : SumRows(data, sample, kNormalEquations, std::move(plan), problem.context);
  }
  const Index losses = problem.target.Losses(problem.targets.topRows(1)).cols();
  Vector least = Vector::Constant(targets, INFINITY);
  Matrix slopes = Matrix::Zero(inputs, targets);
  Matrix weights(1 + targets, targets);
  weights << Matrix::Zero(1, targets), Matrix::Identity(targets, targets);
  Matrix held_out = 0 * problem.checked_targets;
  Vector parameters = Vector::Zero(targets);
  // Rare labels stay shrunk in the caller's units too.
  const Vector deviations = Vector::NullaryExpr(inputs, [&](Index j) {
    return sample.frame.scale(j) / PriorScale(sample.x.col(j), sample.weights);
  });
  for (const Vector& unit : UnitsToTry(deviations)) {
    RidgePath path(problem, by_rows ? OfRows(problem, unit) : OfColumns(problem, sums, unit));
    Matrix coefficients = 0 * path.components().moments;
    for (Index t = 0; t < targets; ++t) {
      const RidgePath::Point& best = path.Best(t % losses);
      const double cost = best.held_out_cost(t % losses) + best.marginal_cost(t % losses);
      if (!(cost < least(t))) continue;
      least(t) = cost;
      slopes.col(t).setZero();
      coefficients.col(t) = best.coefficients.col(t);
      held_out.col(t) = problem.checked_targets.col(t) - best.errors.col(t);
      parameters(t) = best.parameters;
    }
    slopes += path.components().to_slopes(coefficients);
    weights.row(0) = path.components().means;
  }
  return {{Term::Linear(slopes.transpose(), weights), held_out}, parameters.mean()};
}

}  // namespace lsgdr::predictor
