#include "predictor/calibration.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "learning/softmax.h"
#include "predictor/ridge.h"

namespace lsgdr::predictor {
namespace {

constexpr int kMostSteps = 50;
// Scores below the root of a class's share, divided by this, are mostly noise and are not bent.
constexpr double kBendSharpness = 5;
// The log odds are a shift for each class, plus a factor times each of these signals.
enum Signal : char { kStraight, kBent, kDiscriminant, kSignals };
// Of the normal prior on the parameters.
constexpr std::array<double, kSignals> kSignalPrecisions{0.04, 0.5, 1};
constexpr double kShiftPrecision = 4;
constexpr double kHeldAtZero = 1e18;

// A multinomial regression whose parameters are the factors and then the shifts. At zero it gives
// the classes' shares.
class Regression {
 public:
  Regression(const Problem& problem, const Matrix& scores, const Matrix& discriminants)
      : shares_(problem.offsets),
        rates_(kBendSharpness * shares_.cwiseMax(1e-6).cwiseSqrt().cwiseInverse()),
        weights_(problem.checked_shares / problem.checked_shares.squaredNorm() /
                 problem.DesignEffect(
                     ((problem.checked_targets - scores).rowwise() + shares_.transpose())
                         .rowwise()
                         .squaredNorm())),
        labels_(problem.checked_targets.rowwise() + shares_.transpose()),
        signals_{scores.rowwise() - shares_.transpose(),
                 Matrix::NullaryExpr(scores.rows(), scores.cols(),
                                     [&](Index i, Index c) {
                                       return std::asinh(rates_(c) * scores(i, c)) - BentShare(c);
                                     }),
                 discriminants} {}

  struct Result {
    Vector point;
    double loss;
  };

  // A normal prior keeps the parameters finite when the classes separate. Bit s of `used` says
  // whether signal s has a factor.
  Result Fit(int used) const {
    const auto has = [&](Index signal) { return (used >> signal & 1) != 0; };
    Vector precisions = Vector::Constant(kSignals + shares_.size(), kShiftPrecision);
    for (Index s = 0; s < kSignals; ++s)
      precisions(s) = has(s) ? kSignalPrecisions[s] : kHeldAtZero;
    const auto evaluate = [&](const Vector& point) {
      const double fit = (Probabilities(point).array().max(1e-300).log() * labels_.array())
                             .rowwise()
                             .sum()
                             .matrix()
                             .dot(weights_);
      return Result{point, precisions.dot(point.cwiseAbs2()) / 2 - fit};
    };
    Result best = evaluate(Vector::Zero(precisions.size()));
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
      if (!has(s)) best.point(s) = 0;
    }
    return best;
  }

  Calibration At(const Vector& point) const {
    Matrix calibration = ConstantCalibration(shares_);
    for (Index c = 0; c < shares_.size(); ++c) {
      const double shift =
          point(kSignals + c) - point(kStraight) * shares_(c) - point(kBent) * BentShare(c);
      calibration.col(c) << calibration(kBias, c) + shift, point(kStraight), point(kBent),
          rates_(c);
    }
    return {calibration, point(kDiscriminant)};
  }

 private:
  double BentShare(Index c) const { return std::asinh(rates_(c) * shares_(c)); }

  Matrix Probabilities(const Vector& point) const {
    return Softmax(
        (point(kStraight) * signals_[kStraight] + point(kBent) * signals_[kBent] +
         point(kDiscriminant) * signals_[kDiscriminant])
            .rowwise() +
        (ConstantCalibration(shares_).row(kBias) + point.tail(shares_.size()).transpose()));
  }

  Vector NewtonStep(const Vector& point, const Vector& precisions) const {
    const Index classes = shares_.size();
    const Matrix p = Probabilities(point);
    const Matrix weighted = weights_.asDiagonal() * p;
    const Matrix excess = weighted - weights_.asDiagonal() * labels_;
    Vector gradient(kSignals + classes);
    gradient.tail(classes) = excess.colwise().sum();
    Matrix hessian = Matrix::Zero(gradient.size(), gradient.size());
    for (Index s = 0; s < kSignals; ++s) {
      gradient(s) = excess.cwiseProduct(signals_[s]).sum();
      const Matrix pulls = weighted.cwiseProduct(
          signals_[s].colwise() - signals_[s].cwiseProduct(p).rowwise().sum().eval());
      for (Index other = s; other < kSignals; ++other)
        hessian(other, s) = pulls.cwiseProduct(signals_[other]).sum();
      hessian.col(s).tail(classes) = pulls.colwise().sum();
    }
    MultiplyInto(hessian.bottomRightCorner(classes, classes), weighted.transpose(), p, -1);
    hessian.diagonal().tail(classes) += weighted.colwise().sum().transpose();
    hessian.diagonal() += precisions;
    return -FactorSafely(hessian, 0).Solve(gradient + precisions.cwiseProduct(point));
  }

  Vector shares_;
  Vector rates_;
  Vector weights_;  // They sum to the effective number of rows.
  Matrix labels_;
  std::array<Matrix, kSignals> signals_;
};

}  // namespace

Matrix ConstantCalibration(const Vector& shares) {
  Matrix calibration = Matrix::Zero(kCalibrationParts, shares.size());
  calibration.row(kBias) = shares.array().max(1e-9).log();
  return calibration;
}

Calibration FitCalibration(const Problem& problem, const Matrix& scores,
                           const Matrix& discriminants) {
  const Regression regression(problem, scores, discriminants);
  // A higher score must never give a lower probability, so no factor may be negative.
  for (int used = (1 << kSignals) - 1;;) {
    problem.context.Check();
    const Vector point = regression.Fit(used).point;
    Index worst = 0;
    if (!(point.head(kSignals).minCoeff(&worst) < 0)) return regression.At(point);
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
