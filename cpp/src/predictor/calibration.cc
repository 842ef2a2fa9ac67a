#include "predictor/calibration.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "learning/softmax.h"
#include "predictor/ridge.h"

namespace lsgdr::predictor {
namespace {

constexpr int kMostSteps = 50;
// Scores below the root of a class's share, divided by this, are mostly noise and are not bent.
constexpr double kBendSharpness = 5;
// Of the normal prior on the parameters.
constexpr double kSlopePrecision = 0.04;
constexpr double kBendPrecision = 0.5;
constexpr double kShiftPrecision = 4;
constexpr double kHeldAtZero = 1e18;

// A multinomial regression whose parameters are the slope, the bend and a shift for each class.
// At zero it gives the classes' shares.
class Regression {
 public:
  Regression(const Problem& problem, const Matrix& scores)
      : shares_(problem.offsets),
        rates_(kBendSharpness * shares_.cwiseMax(1e-6).cwiseSqrt().cwiseInverse()),
        weights_(problem.checked_shares / problem.checked_shares.squaredNorm()),
        labels_(problem.checked_targets.rowwise() + shares_.transpose()),
        straight_(scores.rowwise() - shares_.transpose()),
        bent_(Matrix::NullaryExpr(scores.rows(), scores.cols(), [&](Index i, Index c) {
          return std::asinh(rates_(c) * scores(i, c)) - BentShare(c);
        })) {}

  struct Result {
    Vector point;
    double loss;
  };

  // A normal prior keeps the parameters finite when the classes separate. One of the first two
  // may be held at zero.
  Result Fit(bool with_slope, bool with_bend) const {
    Vector precisions = Vector::Constant(2 + shares_.size(), kShiftPrecision);
    precisions.head(2) << (with_slope ? kSlopePrecision : kHeldAtZero),
        (with_bend ? kBendPrecision : kHeldAtZero);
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
    if (!with_slope) best.point(0) = 0;
    if (!with_bend) best.point(1) = 0;
    return best;
  }

  Matrix Calibration(const Vector& point) const {
    Matrix calibration = ConstantCalibration(shares_);
    for (Index c = 0; c < shares_.size(); ++c) {
      const double shift = point(2 + c) - point(0) * shares_(c) - point(1) * BentShare(c);
      calibration.col(c) << calibration(kBias, c) + shift, point(0), point(1), rates_(c);
    }
    return calibration;
  }

 private:
  double BentShare(Index c) const { return std::asinh(rates_(c) * shares_(c)); }

  Matrix Probabilities(const Vector& point) const {
    return Softmax(
        (point(0) * straight_ + point(1) * bent_).rowwise() +
        (ConstantCalibration(shares_).row(kBias) + point.tail(shares_.size()).transpose()));
  }

  Vector NewtonStep(const Vector& point, const Vector& precisions) const {
    const Index classes = shares_.size();
    const Matrix p = Probabilities(point);
    const Matrix weighted = weights_.asDiagonal() * p;
    const Matrix excess = weighted - weights_.asDiagonal() * labels_;
    Vector gradient(2 + classes);
    gradient << excess.cwiseProduct(straight_).sum(), excess.cwiseProduct(bent_).sum(),
        excess.colwise().sum().transpose();
    const auto centred = [&](const Matrix& values) -> Matrix {
      return values.colwise() - values.cwiseProduct(p).rowwise().sum();
    };
    const Matrix straight = centred(straight_);
    const Matrix bent = centred(bent_);
    Matrix hessian = Matrix::Zero(2 + classes, 2 + classes);
    hessian.col(0) << weighted.cwiseProduct(straight.cwiseAbs2()).sum(),
        weighted.cwiseProduct(straight).cwiseProduct(bent).sum(),
        weighted.cwiseProduct(straight).colwise().sum().transpose();
    hessian.col(1) << 0, weighted.cwiseProduct(bent.cwiseAbs2()).sum(),
        weighted.cwiseProduct(bent).colwise().sum().transpose();
    MultiplyInto(hessian.bottomRightCorner(classes, classes), weighted.transpose(), p, -1);
    hessian.diagonal().tail(classes) += weighted.colwise().sum().transpose();
    hessian.diagonal() += precisions;
    return -FactorSafely(hessian, 0).Solve(gradient + precisions.cwiseProduct(point));
  }

  Vector shares_;
  Vector rates_;
  Vector weights_;  // They sum to the effective number of rows.
  Matrix labels_;
  Matrix straight_;
  Matrix bent_;
};

}  // namespace

Matrix ConstantCalibration(const Vector& shares) {
  Matrix calibration = Matrix::Zero(kCalibrationParts, shares.size());
  calibration.row(kBias) = shares.array().max(1e-9).log();
  return calibration;
}

Matrix FitCalibration(const Problem& problem, const Matrix& scores) {
  const Regression regression(problem, scores);
  // A higher score must never give a lower probability, so neither factor may be negative.
  const auto is_monotone = [](const Vector& point) { return point.head(2).minCoeff() >= 0; };
  const Vector both = regression.Fit(true, true).point;
  if (is_monotone(both)) return regression.Calibration(both);
  Regression::Result best{Vector::Zero(both.size()), std::numeric_limits<double>::infinity()};
  for (const bool with_slope : {true, false}) {
    problem.context.Check();
    const Regression::Result one = regression.Fit(with_slope, !with_slope);
    if (is_monotone(one.point) && one.loss < best.loss) best = one;
  }
  return regression.Calibration(best.point);
}

void Calibrate(const Matrix& calibration, MatrixView scores) {
  for (Index i = 0; i < scores.rows; ++i) {
    double largest = -std::numeric_limits<double>::infinity();
    for (Index c = 0; c < scores.cols; ++c) {
      const auto part = calibration.col(c);
      double& value = scores(i, c);
      value =
          part(kBias) + part(kSlope) * value + part(kBend) * std::asinh(part(kBendRate) * value);
      largest = std::max(largest, value);
    }
    double total = 0;
    for (Index c = 0; c < scores.cols; ++c)
      total += scores(i, c) = std::exp(scores(i, c) - largest);
    for (Index c = 0; c < scores.cols; ++c) scores(i, c) /= total;
  }
}

}  // namespace lsgdr::predictor
