#include "predictor/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "learning/softmax.h"
#include "predictor/blend.h"
#include "predictor/ridge.h"

namespace lsgdr::predictor {
namespace {

constexpr int kMostSteps = 50;
// Scores below the root of a class's share, divided by this, are mostly noise and are not bent.
constexpr double kBendSharpness = 5;
// The log odds are a shift for each class, plus a factor times each of these signals.
enum Signal : char { kStraight, kBent, kDiscriminant, kCurved, kSignals };
// Of the normal prior on the parameters.
constexpr std::array<double, kSignals> kSignalPrecisions{0.04, 0.5, 1, 1};
constexpr double kShiftPrecision = 4;
constexpr double kHeldAtZero = 1e18;

// A multinomial or quasi-Poisson regression whose parameters are the factors and then the shifts.
// At zero it gives the classes' shares, or the overall rate. Rates are relative to that.
class Regression {
 public:
  Regression(const Problem& problem, const Signals& given)
      : normalises_(problem.family.link == LinkFunction::kLogit),
        unit_(normalises_ ? 1 : problem.sample.frame.y_scale(0) / problem.sample.frame.y_mean(0)),
        shares_(normalises_ ? problem.offsets : Vector::Ones(1)),
        rates_(kBendSharpness * shares_.cwiseMax(1e-6).cwiseSqrt().cwiseInverse()),
        labels_((unit_ * problem.checked_targets).rowwise() + shares_.transpose()) {
    const Vector misses = (problem.checked_targets - given.scores).rowwise().squaredNorm();
    const double dispersion =
        normalises_ ? 1 : unit_ * unit_ * misses.dot(problem.checked_shares) + 1e-9;
    // A rate's variance falls with its exposure, so the rows' own weights count them.
    const double rows = normalises_ ? 1 / problem.checked_shares.squaredNorm()
                                    : problem.observed().effective_rows *
                                          static_cast<double>(misses.size()) /
                                          static_cast<double>(problem.sample.count());
    weights_ = problem.checked_shares * (rows / dispersion / problem.DesignEffect(misses));
    signals_ = {unit_ * given.scores,
                Matrix::NullaryExpr(labels_.rows(), labels_.cols(),
                                    [&](Index i, Index c) {
                                      return std::asinh(rates_(c) *
                                                        (shares_(c) + unit_ * given.scores(i, c))) -
                                             BentShare(c);
                                    }),
                given.discriminants, given.curves};
    // The exponential of a straight score would run away beyond the data.
    if (!normalises_) signals_[kStraight].setZero();
    for (Matrix& signal : signals_) {
      if (signal.size() == 0) signal.setZero(labels_.rows(), labels_.cols());
    }
  }

  // A normal prior keeps the parameters finite when the classes separate. Bit s of `used` says
  // whether signal s has a factor.
  Vector Fit(int used) const {
    struct Result {
      Vector point;
      double loss;
    };
    const auto has = [&](Index signal) { return (used >> signal & 1) != 0; };
    Vector precisions = Vector::Constant(kSignals + shares_.size(), kShiftPrecision);
    for (Index s = 0; s < kSignals; ++s)
      precisions(s) = has(s) ? kSignalPrecisions[s] : kHeldAtZero;
    const auto evaluate = [&](const Vector& point) {
      const Matrix means = Means(point);
      const double fit = (means.array().max(1e-300).log() * labels_.array() - means.array())
                             .rowwise()
                             .sum()
                             .matrix()
                             .dot(weights_);
      return Result{point, precisions.dot(point.cwiseAbs2()) / 2 - fit};
    };
    Result best = evaluate(Vector::Zero(precisions.size()));
    const double constant = best.loss;
    for (int count = 0; count < kMostSteps; ++count) {
      Vector step = NewtonStep(best.point, precisions);
      Result next = evaluate(best.point + step);
      for (int halving = 0; halving < 20 && next.loss > best.loss + 1e-6; ++halving) {
        next = evaluate(best.point + (step /= 2));
      }
      if (next.loss > best.loss + 1e-6) break;
      best = next;
      if (step.norm() < 1e-6) break;
    }
    for (Index s = 0; s < kSignals; ++s) {
      if (!has(s) || signals_[s].isZero(0)) best.point(s) = 0;
    }
    return Credence(constant - best.loss) * best.point;
  }

  Calibration At(const Vector& point, const Vector& means) const {
    const double scale = normalises_ ? 1 : means(0);
    Matrix parts(kCalibrationParts, shares_.size());
    for (Index c = 0; c < shares_.size(); ++c) {
      const double shift =
          point(kSignals + c) - point(kStraight) * shares_(c) - point(kBent) * BentShare(c);
      parts.col(c) << std::log(normalises_ ? std::max(means(c), 1e-9) : scale) + shift,
          point(kStraight), point(kBent), rates_(c) / scale;
    }
    return {parts, point(kDiscriminant), point(kCurved),
            (Means(point).rowwise() - shares_.transpose()) / unit_};
  }

 private:
  double BentShare(Index c) const { return std::asinh(rates_(c) * shares_(c)); }

  Matrix Means(const Vector& point) const {
    Matrix sum = (shares_.array().max(1e-9).log() + point.tail(shares_.size()).array())
                     .transpose()
                     .replicate(labels_.rows(), 1);
    for (Index s = 0; s < kSignals; ++s) sum += point(s) * signals_[s];
    return normalises_ ? Softmax(std::move(sum)) : Matrix(sum.array().min(50.0).exp());
  }

  Vector NewtonStep(const Vector& point, const Vector& precisions) const {
    const Index classes = shares_.size();
    const Matrix p = Means(point);
    const double coupling = normalises_ ? 1 : 0;
    const Matrix weighted = weights_.asDiagonal() * p;
    const Matrix excess = weighted - weights_.asDiagonal() * labels_;
    Vector gradient(kSignals + classes);
    gradient.tail(classes) = excess.colwise().sum();
    Matrix hessian = Matrix::Zero(gradient.size(), gradient.size());
    for (Index s = 0; s < kSignals; ++s) {
      gradient(s) = excess.cwiseProduct(signals_[s]).sum();
      const Matrix pulls = weighted.cwiseProduct(
          signals_[s].colwise() - coupling * signals_[s].cwiseProduct(p).rowwise().sum().eval());
      for (Index other = s; other < kSignals; ++other)
        hessian(other, s) = pulls.cwiseProduct(signals_[other]).sum();
      hessian.col(s).tail(classes) = pulls.colwise().sum();
    }
    MultiplyInto(hessian.bottomRightCorner(classes, classes), weighted.transpose(), p, -coupling);
    hessian.diagonal().tail(classes) += weighted.colwise().sum().transpose();
    hessian.diagonal() += precisions;
    return -FactorSafely(hessian, 0).Solve(gradient + precisions.cwiseProduct(point));
  }

  bool normalises_;  // Whether the means sum to 1.
  double unit_;      // Of the targets.
  Vector shares_;
  Vector rates_;
  Matrix labels_;
  Vector weights_;
  std::array<Matrix, kSignals> signals_;
};

}  // namespace

Calibration FitCalibration(const Problem& problem, const Signals& signals, const Vector& means) {
  const Regression regression(problem, signals);
  // A higher score must never give a lower probability, so no factor may be negative.
  for (int used = (1 << kSignals) - 1;;) {
    problem.context.Check();
    const Vector point = regression.Fit(used);
    Index worst = 0;
    if (!(point.head(kSignals).minCoeff(&worst) < 0)) return regression.At(point, means);
    used &= ~(1 << worst);
  }
}

void ToLogOdds(const Matrix& calibration, MatrixView scores) {
  for (Index i = 0; i < scores.rows; ++i) {
    for (Index c = 0; c < scores.cols; ++c) {
      const auto part = calibration.col(c);
      double& value = scores(i, c);
      value =
          part(kBias) + part(kSlope) * value + part(kBend) * std::asinh(part(kBendRate) * value);
    }
  }
}

void ToProbabilities(MatrixView log_odds) {
  for (Index i = 0; i < log_odds.rows; ++i) {
    double largest = -std::numeric_limits<double>::infinity();
    for (Index c = 0; c < log_odds.cols; ++c) largest = std::max(largest, log_odds(i, c));
    double total = 0;
    for (Index c = 0; c < log_odds.cols; ++c)
      total += log_odds(i, c) = std::exp(log_odds(i, c) - largest);
    for (Index c = 0; c < log_odds.cols; ++c) log_odds(i, c) /= total;
  }
}

}  // namespace lsgdr::predictor
