#include "predictor/gradients.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "learning/warp.h"
#include "predictor/bends.h"
#include "selection/folds.h"
#include "statistics/weighted.h"

namespace lsgdr::predictor {
namespace {

// A batch of the likelihood holds some rows' values, and their derivatives by a few coordinates.
constexpr Index kBatchObservations = 400;
constexpr Index kBatchAxes = 8;
constexpr Index kMostJointBatches = 8;
// This many derivatives are solved for exactly, beside all values. The rest are iterated on.
constexpr Index kExactDerivatives = 1200;
constexpr int kMostRefinements = 40;
constexpr double kRefinedResidual = 1e-6;

// Values and derivatives are held as a matrix with a row [y, gradient] for each run. These are
// some of its entries.
struct Observations {
  void Add(Index row, Index axis) {
    rows.push_back(row);
    axes.push_back(axis);
  }
  Index count() const { return static_cast<Index>(rows.size()); }
  Vector Of(const Matrix& runs) const {
    return Vector::NullaryExpr(count(), [&](Index o) { return runs(rows[o], 1 + axes[o]); });
  }
  // Their covariance under the constant and the linear function, at variance 1.
  Matrix Linear(const Matrix& z) const {
    Matrix features = Matrix::Zero(count(), 1 + z.cols());
    for (Index o = 0; o < count(); ++o) {
      features(o, 1 + axes[o]) = 1;
      if (axes[o] < 0) features.row(o).tail(z.cols()) = z.row(rows[o]);
    }
    features.rightCols(z.cols()) /= std::sqrt(z.cols());
    return Gram(features);
  }

  Indices rows;
  Indices axes;  // As in Batch.
};

Vector WarpSlopes(const Warp& warp, const Vector& z) {
  if (warp(kRate) == 0) return Vector::Constant(z.size(), warp(kScale));
  return warp(kScale) * warp(kRate) *
         (1 + (warp(kRate) * (z.array() - warp(kAnchor))).square()).rsqrt();
}

// In the shape of the runs: 1 for a value, and for a derivative the slope of its coordinate's warp.
Matrix Stretches(const Matrix& warps, const Matrix& z) {
  Matrix stretches = Matrix::Ones(z.rows(), 1 + z.cols());
  for (Index j = 0; j < z.cols(); ++j) stretches.col(1 + j) = WarpSlopes(warps.col(j), z.col(j));
  return stretches;
}

std::vector<Observations> TuningObservations(Index rows, Index axes, std::uint64_t seed) {
  const Index blocks = (axes + kBatchAxes - 1) / kBatchAxes;
  const Index width = (axes + blocks - 1) / blocks;
  const Index length = std::min(rows, kBatchObservations / (1 + width));
  const Index count =
      std::min(std::max(blocks, std::min<Index>(rows / length, 3)), kMostJointBatches);
  const Indices order = Random(seed, 0x10e).Permutation(rows);
  std::vector<Observations> batches(count);
  for (Index b = 0; b < count; ++b) {
    const Index first = b % blocks * width;
    for (Index i = 0; i < length; ++i) {
      const Index row = order[(b * length + i) % rows];
      batches[b].Add(row, -1);
      for (Index axis = first; axis < std::min(first + width, axes); ++axis)
        batches[b].Add(row, axis);
    }
  }
  return batches;
}

Tuning TuneJointly(const Problem& problem, const Matrix& z, const Matrix& runs, double spread,
                   bool bends) {
  const std::vector<Observations> chosen = TuningObservations(z.rows(), z.cols(), problem.seed);
  Prior prior(z.cols() <= kMostScales ? z.cols() : 1, z.cols(), spread, Kernels::kGaussian);
  // The likelihood sees derivatives by the warped coordinates.
  const auto evaluate = [&](const Matrix& warps, const Vector& point, bool search) {
    const Matrix stretches = Stretches(warps, z);
    std::vector<Batch> batches;
    double log_jacobian = 0;
    for (const Observations& some : chosen) {
      const Vector shrink = some.Of(stretches).cwiseInverse();
      log_jacobian -= shrink.array().log().sum();
      const Vector errs =
          Vector::NullaryExpr(some.count(), [&](Index o) { return some.axes[o] < 0 ? 0.0 : 1.0; });
      batches.push_back({WarpColumns(warps, TakeRows(z, some.rows)),
                         shrink.asDiagonal() * some.Linear(z) * shrink.asDiagonal(),
                         shrink.cwiseProduct(some.Of(runs)), errs.asDiagonal(), some.axes});
    }
    Optimum optimum = search ? Descend(problem, batches, prior, point)
                             : Optimum{point, 0, Likelihood(problem, batches, point).value()};
    optimum.value += log_jacobian;
    return optimum;
  };
  Matrix warps = IdentityWarps(z.cols());
  // A coordinate along which the slope changes more needs a shorter reach.
  Vector start = prior.mean();
  const Eigen::ArrayXd changes =
      Centred(runs.rightCols(z.cols()), problem.sample.weights).colwise().norm();
  const Eigen::ArrayXd logs = (changes + 1e-3 * changes.maxCoeff() + 1e-300).log() / 2;
  if (z.cols() <= kMostScales) start.head(z.cols()).array() += logs - logs.mean();
  Optimum gaussian = evaluate(warps, start, true);
  if (bends) Bend(z, evaluate, warps, gaussian);
  prior = prior.For(Kernels::kSmooth);
  const Optimum mixed = evaluate(warps, WithMatern(gaussian.point), true);
  return TuningAt(mixed.value < gaussian.value ? mixed : gaussian, warps,
                  static_cast<double>(runs.size()));
}

// The equations for the weights of all runs' values and derivatives.
class JointSystem {
 public:
  JointSystem(const Matrix& z, const Vector& weights, const Tuning& tuning, std::uint64_t seed)
      : z_(z),
        tuning_(tuning),
        points_(WarpColumns(tuning.warps, z)),
        stretches_(Stretches(tuning.warps, z)),
        noises_(weights.cwiseInverse().asDiagonal() * stretches_.cwiseAbs2()) {
    // As in the likelihood, a derivative's noise is even where its warp has variance 1.
    for (Index j = 0; j < z.cols(); ++j)
      noises_.col(1 + j) *= (1 + tuning.nuisance) / std::pow(tuning.scales(j), 2);
    for (Index i = 0; i < z.rows(); ++i) exact_.Add(i, -1);
    for (const Index i : Random(seed, 0x10f).Subset(z.rows(), kExactDerivatives / z.cols())) {
      for (Index axis = 0; axis < z.cols(); ++axis) exact_.Add(i, axis);
    }
  }

  // A term in these coordinates, which must give z.
  Term TermOf(Coordinates coordinates, const Matrix& duals) const {
    Term term(std::move(coordinates), tuning_.warps, tuning_.amplitudes, points_);
    Vector plain = duals.colwise().sum();
    plain.tail(z_.cols()) += Multiply(z_.transpose(), duals.col(0));
    term.weights.resize(term.features(), 1);
    term.weights << PlainVariances(term, tuning_).cwiseProduct(plain), duals.col(0);
    term.tilts = duals.cwiseProduct(stretches_).rightCols(z_.cols());
    return term;
  }

  // Conjugate gradients among the solutions that fit the exact observations. Each step brings the
  // function nearer to the full solution, so it may stop at any.
  Matrix Solve(const Matrix& runs, Context& context) const {
    const Cholesky cholesky = FactorSafely(ExactCovariance(), 0);
    const auto solve_exact = [&](const Matrix& sides) {
      const Matrix solved = cholesky.Solve(exact_.Of(sides));
      Matrix duals = 0 * sides;
      for (Index o = 0; o < exact_.count(); ++o)
        duals(exact_.rows[o], 1 + exact_.axes[o]) = solved(o);
      return duals;
    };
    Matrix duals = solve_exact(runs);
    if (exact_.count() == runs.size()) return duals;
    const double curvature = (tuning_.amplitudes(2) + tuning_.amplitudes(kGaussian)) / 3;
    Matrix inverse_variances = (noises_ + curvature * stretches_.cwiseAbs2()).cwiseInverse();
    for (Index o = 0; o < exact_.count(); ++o)
      inverse_variances(exact_.rows[o], 1 + exact_.axes[o]) = 0;
    const auto size_of = [&](const Matrix& left) {
      return left.cwiseAbs2().cwiseProduct(inverse_variances).sum();
    };
    Matrix residuals = runs - Times(duals);
    Matrix direction = 0 * runs;
    double size = size_of(residuals);
    const double enough = kRefinedResidual * size;
    Matrix best = duals;
    double least = size;
    for (int step = 0; step < kMostRefinements && size > enough; ++step) {
      context.Check();
      const Matrix plain = residuals.cwiseProduct(inverse_variances);
      direction += plain - solve_exact(Times(plain));
      const Matrix product = Times(direction);
      const double length = size / direction.cwiseProduct(product).sum();
      if (!(length > 0) || !std::isfinite(length)) break;
      duals += length * direction;
      residuals -= length * product;
      const double earlier = std::exchange(size, size_of(residuals));
      direction *= size / earlier;
      // Rounding can undo the steps where there is no noise.
      if (size < least) best = duals;
      least = std::min(least, size);
    }
    return best;
  }

 private:
  Matrix ExactCovariance() const {
    const Matrix points = TakeRows(points_, exact_.rows);
    const Vector stretches = exact_.Of(stretches_);
    Matrix covariance = stretches.asDiagonal() *
                        JointCovariance(points, Vector::Ones(z_.cols()), exact_.axes,
                                        SquaredDistances(points, points), tuning_.amplitudes) *
                        stretches.asDiagonal();
    covariance += tuning_.linear * exact_.Linear(z_);
    covariance.diagonal() += exact_.Of(noises_);
    return covariance;
  }

  Matrix Times(const Matrix& duals) const {
    const Term term = TermOf({Range(z_.cols()), {}}, duals);
    Matrix product = noises_.cwiseProduct(duals);
    product.col(0) += term.Values(z_.transpose());
    product.rightCols(z_.cols()) += term.Gradients(z_.transpose(), 0).transpose();
    return product;
  }

  const Matrix& z_;
  const Tuning& tuning_;
  Matrix points_;
  Matrix stretches_;
  Matrix noises_;
  Observations exact_;
};

// The slope of b on a is far from 1, by more than chance allows.
bool IsOffScale(const Vector& a, const Vector& b, double factor) {
  constexpr double kErrors = 3;
  const double slope = a.dot(b) / a.squaredNorm();
  const double error = kErrors * a.cwiseProduct(b - slope * a).norm() / a.squaredNorm();
  return slope - error > factor || slope + error < 1 / factor;
}

}  // namespace

Trial TryWithGradients(const Problem& problem, Role role, const Matrix& axes,
                       const Matrix& gradients) {
  const Sample& sample = problem.sample;
  const Coordinates coordinates =
      role == kInputs ? Coordinates{Range(axes.rows()), {}} : Coordinates{{}, axes};
  const Matrix z = coordinates.Of(sample.x);
  Matrix runs(z.rows(), 1 + z.cols());
  runs << problem.targets, coordinates.Of(gradients);
  const double spread =
      role == kInputs ? problem.family.input_spread : problem.family.chosen_spread;
  const Tuning tuning = TuneJointly(problem, z, runs, spread, role == kInputs);
  const auto fit = [&](const Indices& rows) {
    const Matrix part = TakeRows(z, rows);
    const JointSystem system(part, TakeRows(sample.weights, rows), tuning, problem.seed);
    return system.TermOf(coordinates, system.Solve(TakeRows(runs, rows), problem.context));
  };
  // Few runs can afford many folds, and need them.
  const Index count = std::clamp<Index>(6000 / runs.size(), 3, std::max<Index>(z.rows(), 3));
  Random random(problem.seed, 0x110);
  const std::vector<Indices> folds = MakeFolds(z.rows(), count, random);
  Matrix held_out(z.rows(), 1);
  problem.context.ParallelFor(count, [&](Index f) {
    const Matrix values =
        fit(OtherRows(z.rows(), folds[f])).Values(TakeRows(sample.x, folds[f]).transpose());
    for (Index i = 0; i < values.rows(); ++i) held_out(folds[f][i]) = values(i);
  });
  return {
      role, {fit(Range(z.rows())), held_out, Vector::Ones(1), Range(z.rows())}, 1, tuning.settled};
}

bool GradientsDisagree(const Sample& sample, const Matrix& gradients, const Matrix& surrogate,
                       double unexplained) {
  // A good surrogate shows a wrong factor in any input that matters, and a fair one in all at once.
  constexpr double kGood = 0.1;
  constexpr double kFair = 0.6;
  constexpr double kMatters = 0.02;
  constexpr double kFactor = 1.6;
  const Vector shares = surrogate.colwise().squaredNorm() / surrogate.squaredNorm();
  for (Index j = 0; j < shares.size() && unexplained < kGood; ++j) {
    // The surrogate's own error counts for more in an input that matters less.
    const double factor = kFactor * (1 + 4 * unexplained / shares(j));
    if (shares(j) > kMatters && IsOffScale(surrogate.col(j), gradients.col(j), factor)) return true;
  }
  if (unexplained < kFair &&
      IsOffScale(surrogate.reshaped(), gradients.reshaped(), kFactor * (1 + 2 * unexplained)))
    return true;
  // Rows in the wrong order have the right mean.
  const Matrix changes = Centred(surrogate, sample.weights);
  if (changes.squaredNorm() * kGood > 4 * unexplained * surrogate.squaredNorm() &&
      unexplained < kGood &&
      IsOffScale(changes.reshaped(), Centred(gradients, sample.weights).reshaped(), 2 * kFactor))
    return true;
  // With too few runs for a surrogate, the trapezoid rule between neighbours may still show it.
  constexpr double kTight = 0.9;
  Matrix distances = SquaredDistances(sample.x, sample.x);
  distances.diagonal().setConstant(INFINITY);
  Vector rises(sample.count());
  Vector rule(sample.count());
  for (Index i = 0; i < sample.count(); ++i) {
    Index other = 0;
    distances.col(i).minCoeff(&other);
    rises(i) = sample.y(other, 0) - sample.y(i, 0);
    rule(i) =
        (gradients.row(i) + gradients.row(other)).dot(sample.x.row(other) - sample.x.row(i)) / 2;
  }
  return std::abs(rises.dot(rule)) >= kTight * rises.norm() * rule.norm() &&
         IsOffScale(rises, rule, kFactor);
}

}  // namespace lsgdr::predictor
