#include "predictor/spread.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "learning/inverse_root.h"
#include "selection/folds.h"
#include "smooth/variances.h"
#include "statistics/weighted.h"

namespace lsgdr::predictor {
namespace {

// The knots' shares of the rows, which space them evenly for a normal covariate.
constexpr Index kPieces = 8;
constexpr std::array<double, kPieces + 1> kKnotShares{0.004, 0.03, 0.12, 0.29, 0.5,
                                                      0.71,  0.88, 0.97, 0.996};
// The rises of one function are alike over this many pieces.
constexpr double kRiseReach = 4;
// Of the Student law under which the scale is fitted, so that wild errors cannot rule it.
constexpr double kErrorFreedom = 4;
constexpr int kScoringSteps = 12;
constexpr int kStepsBeforeTuning = 2;
// The scale is the mean of fits without each fold, so held-out scales owe nothing to their rows.
constexpr Index kScaleFolds = 6;
constexpr double kFirstRiseVariance = 0.03;
constexpr double kLevelVariance = 1e6;
// Each function but those of the doubt and the mean pays for this many more parameters than it has,
// so idle ones fade away.
constexpr double kIdleCharge = 0.4;
constexpr double kUsualShare = 0.98;
// The scale and the shape are themselves fitted, so with n rows the scale grows by this over n.
constexpr double kFittingRows = 4;

double RampAt(const Matrix& knots, Index piece, Index covariate, double value) {
  const double low = knots(piece, covariate);
  const double width = knots(piece + 1, covariate) - low;
  return width > 1e-9 ? std::clamp((value - low) / width, 0.0, 1.0) : 0;
}

double AtShare(const std::vector<double>& sorted, double share) {
  return sorted[std::lround(share * static_cast<double>(sorted.size() - 1))];
}

std::vector<double> Sorted(const Vector& values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::sort(sorted.begin(), sorted.end());
  return sorted;
}

// The constant is free, and each function has its own variance.
PriorVariances RisePrior(Index functions) {
  Vector base = Vector::Constant(1 + functions * kPieces, kFirstRiseVariance);
  base(0) = kLevelVariance;
  Indices levels{PriorVariances::kNoLevel};
  for (Index f = 0; f < functions; ++f) levels.insert(levels.end(), kPieces, f);
  PriorVariances prior(std::move(base));
  prior.AddPartition(std::move(levels), 0);
  return prior;
}

// Penalised Fisher scoring.
class LogScaleFit {
 public:
  // `features` has a row each: a constant, and then kPieces for each function. `gram` is their
  // product under `weights`, which are 0 for rows that are left out.
  LogScaleFit(const Problem& problem, const Matrix& features, const Vector& errors, Vector weights,
              Matrix gram)
      : problem_(problem),
        features_(features),
        errors_(errors),
        weights_(std::move(weights)),
        gram_(std::move(gram)),
        variances_(RisePrior(features.rows() / kPieces)),
        point_(Vector::Zero(features.rows())) {
    point_(0) = std::log(AtShare(Sorted(errors_.cwiseAbs()), 0.7) +
                         1e-3 * errors_.cwiseAbs().mean() + 1e-15);
    for (int step = 0; step < kScoringSteps; ++step) {
      problem.context.Check();
      Step(step >= kStepsBeforeTuning && step + kStepsBeforeTuning < kScoringSteps);
    }
  }

  const Vector& point() const { return point_; }

 private:
  void Step(bool retune) {
    const Eigen::ArrayXd squares =
        (errors_.array() * (-Multiply(features_.transpose(), point_).array()).exp())
            .square()
            .min(1e100);
    const Eigen::ArrayXd pulls = squares / (kErrorFreedom + squares);
    const Vector scores = (kErrorFreedom + 1) * pulls - 1;
    const Vector shares = weights_ / weights_.sum();
    const double information =
        std::max(2 * (kErrorFreedom + 1) * shares.dot((pulls * (1 - pulls)).matrix()), 0.8);
    const Vector working = scores / information;
    const double noise =
        std::max(shares.dot(working.cwiseAbs2()), 0.05) * problem_.DesignEffect(working);
    const Vector penalties = noise * variances_.values().cwiseInverse();
    const InverseRoot root(gram_, penalties.array() + 1e-12 * gram_.trace());
    point_ += root.Solve(Multiply(features_, weights_.cwiseProduct(working)) -
                         penalties.cwiseProduct(point_));
    if (!retune) return;
    Vector freedoms = root.Freedoms(penalties);
    freedoms.tail(freedoms.size() - 1 - kOwnCovariates * kPieces).array() += kIdleCharge / kPieces;
    variances_.Retune(point_, freedoms);
  }

  const Problem& problem_;
  const Matrix& features_;
  const Vector& errors_;
  Vector weights_;
  Matrix gram_;
  PriorVariances variances_;
  Vector point_;
};

struct CrossFittedScale {
  Vector point;
  Vector held_out;  // The logarithm of each row's scale.
};

CrossFittedScale CrossFitScale(const Problem& problem, const Matrix& features,
                               const Vector& errors) {
  const Vector weights = problem.checked_shares / problem.checked_shares.squaredNorm();
  const Matrix gram = WeightedGram(features.transpose(), weights);
  Random random(problem.seed, 0x5ca1e);
  const std::vector<Indices> folds =
      MakeFolds(problem.groups.size() > 1 ? problem.unit : Indices(), errors.size(),
                std::min(kScaleFolds, errors.size()), random);
  Matrix points(features.rows(), folds.size());
  Vector held_out(errors.size());
  problem.context.ParallelFor(points.cols(), [&](Index f) {
    const Matrix own = TakeColumns(features, folds[f]).transpose();
    Vector others = weights;
    for (const Index row : folds[f]) others(row) = 0;
    points.col(f) = LogScaleFit(problem, features, errors, others,
                                gram - WeightedGram(own, TakeRows(weights, folds[f])))
                        .point();
    const Vector values = Multiply(own, points.col(f));
    for (Index i = 0; i < values.size(); ++i) held_out(folds[f][i]) = values(i);
  });
  return {points.rowwise().mean(), held_out};
}

}  // namespace

Spread::Spread(const Archive& archive, Index covariates)
    : knots_(archive.Array("knots", kPieces + 1, covariates)),
      rises_(archive.Array("rises", kPieces, covariates)),
      intercept_(archive.Number("intercept")),
      usual_doubt_(archive.Number("usual_doubt")),
      far_variance_(archive.Number("far_variance")) {}

double Spread::ScaleAndRank(Covariates& covariates) const {
  const double doubt = covariates(kDoubtCovariate);
  const double usual = std::min(doubt, usual_doubt_);
  covariates(kDoubtCovariate) = std::log1p(usual);
  double log_scale = intercept_ + covariates(kDoubtCovariate) / 2;
  for (Index j = 0; j < covariates.size(); ++j) {
    double rank = 0;
    for (Index piece = 0; piece < kPieces; ++piece) {
      const double ramp = RampAt(knots_, piece, j, covariates(j));
      rank += ramp;
      log_scale += ramp * rises_(piece, j);
    }
    covariates(j) = rank;
  }
  return std::sqrt(std::exp(2 * log_scale) + far_variance_ * (doubt - usual));
}

FittedSpread FitSpread(const Problem& problem, const Vector& errors, const Matrix& covariates) {
  const Index rows = covariates.rows();
  const Index count = covariates.cols();
  const Vector doubts = covariates.col(kDoubtCovariate);
  const double usual_doubt = AtShare(Sorted(doubts), kUsualShare);
  Matrix values = covariates;
  values.col(kDoubtCovariate) = doubts.cwiseMin(usual_doubt).array().log1p();
  const Matrix smoother = Cholesky(Matrix::NullaryExpr(kPieces, kPieces, [](Index a, Index b) {
                            return std::exp(-static_cast<double>(std::abs(a - b)) / kRiseReach);
                          })).factor();
  FittedSpread fitted{{}, {}, Matrix(rows, count)};
  Matrix knots(kPieces + 1, count);
  Matrix means(kPieces, count);
  Matrix features = Matrix::Ones(1 + kPieces * count, rows);
  for (Index j = 0; j < count; ++j) {
    const std::vector<double> sorted = Sorted(values.col(j));
    for (Index k = 0; k <= kPieces; ++k) knots(k, j) = AtShare(sorted, kKnotShares[k]);
    const Matrix ramps = Matrix::NullaryExpr(
        kPieces, rows, [&](Index piece, Index i) { return RampAt(knots, piece, j, values(i, j)); });
    fitted.ranks.col(j) = ramps.colwise().sum();
    means.col(j) = Multiply(ramps, problem.checked_shares);
    features.middleRows(1 + j * kPieces, kPieces) =
        Multiply(smoother.transpose(), ramps.colwise() - means.col(j));
  }
  // The variance starts in proportion to 1 + doubt, as for a Gaussian process.
  const Eigen::ArrayXd expected = (values.col(kDoubtCovariate).array() / 2).exp();
  const Vector relative = errors.array() / expected;
  const CrossFittedScale fit = CrossFitScale(problem, features, relative);
  const Matrix rises = Multiply(smoother, fit.point.tail(kPieces * count).reshaped(kPieces, count));
  const double far_variance = problem.checked_shares.dot(relative.cwiseAbs2());
  fitted.archive.Set("knots", knots);
  fitted.archive.Set("rises", rises);
  const double widening = std::log1p(kFittingRows * problem.checked_shares.squaredNorm() *
                                     problem.DesignEffect(relative));
  fitted.archive.SetNumber("intercept", fit.point(0) - rises.cwiseProduct(means).sum() + widening);
  fitted.archive.SetNumber("usual_doubt", usual_doubt);
  fitted.archive.SetNumber("far_variance", far_variance);
  fitted.held_out_scales = ((expected * fit.held_out.array().exp()).square() +
                            far_variance * (doubts.array() - usual_doubt).max(0.0))
                               .sqrt();
  return fitted;
}

}  // namespace lsgdr::predictor
