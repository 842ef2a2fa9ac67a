#include "statistics/glm.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "statistics/chi_squared.h"
#include "statistics/groups.h"
#include "statistics/levels.h"
#include "statistics/weighted.h"

namespace lsgdr {
namespace {

constexpr int kMostNewtonSteps = 40;
// A step that promises less than this moves no coefficient by a hundredth of its standard error.
constexpr double kLeastPromise = 1e-4;
// Keeps sums of hazards within range.
constexpr double kMostLogHazard = 30;

Glm::Expansion ExpandCox(const Indices& time_of_row, const Vector& events, const Matrix& design,
                         const Vector& predictors, const Vector& weights) {
  const Vector logs = predictors.cwiseMax(-kMostLogHazard).cwiseMin(kMostLogHazard);
  const Vector risks = logs.array().exp();
  // A row for each distinct time: sums over those still at risk, then their mean of the design.
  const Vector failed = GroupSums(weights.cwiseProduct(events), time_of_row);
  Vector at_risk = GroupSums(weights.cwiseProduct(risks), time_of_row);
  Matrix means = GroupSums(weights.cwiseProduct(risks).asDiagonal() * design, time_of_row);
  for (Index t = at_risk.size() - 2; t >= 0; --t) {
    at_risk(t) += at_risk(t + 1);
    means.row(t) += means.row(t + 1);
  }
  means.array().colwise() /= at_risk.array();
  Vector hazard = failed.cwiseQuotient(at_risk);
  Matrix passed = hazard.asDiagonal() * means;
  for (Index t = 1; t < hazard.size(); ++t) {
    hazard(t) += hazard(t - 1);
    passed.row(t) += passed.row(t - 1);
  }
  const Vector expected = risks.cwiseProduct(TakeRows(hazard, time_of_row));
  Glm::Expansion at = ExpandRows(
      failed.dot(at_risk.array().log().matrix()) - weights.cwiseProduct(events).dot(logs),
      events - expected, expected, design, weights);
  at.scores += weights.cwiseProduct(risks).asDiagonal() * TakeRows(passed, time_of_row) -
               weights.cwiseProduct(events).asDiagonal() * TakeRows(means, time_of_row);
  at.information -= WeightedGram(means, failed);
  return at;
}

// The units' moves of the coefficients. Rows are corrected for their leverage without bias (HC2).
// Groups may be few and the model's own errors are no floor for them, so they count as if left out.
Matrix Influences(const Glm::Expansion& at, const Matrix& design, const Vector& weights,
                  const Indices& groups, const Matrix& inverse) {
  const Matrix scores = GroupSums(at.scores, groups);
  const Matrix moves = Multiply(scores, inverse);
  const Vector shifts =
      design.cwiseProduct(groups.empty() ? moves : TakeRows(moves, groups)).rowwise().sum();
  const Vector felt =
      GroupSums(weights.cwiseProduct(at.variances).cwiseProduct(shifts.cwiseAbs2()), groups);
  const Vector gained = scores.cwiseProduct(moves).rowwise().sum();
  const Vector factors = LeaveOutFactors(felt.array() / (gained.array() + 1e-200));
  return (groups.empty() ? factors.cwiseSqrt() : factors).asDiagonal() * moves;
}

}  // namespace

Glm::Expansion ExpandRows(double loss, Vector residuals, Vector variances, const Matrix& design,
                          const Vector& weights) {
  Matrix scores = weights.cwiseProduct(residuals).asDiagonal() * design;
  Matrix information = WeightedGram(design, weights.cwiseProduct(variances));
  return {loss, std::move(residuals), std::move(variances), std::move(scores),
          std::move(information)};
}

Glm GaussianGlm(Vector y, Index response) {
  auto expand = [y = std::move(y)](const Matrix& design, const Vector& predictors,
                                   const Vector& weights) {
    const Vector residuals = y - predictors;
    return ExpandRows(weights.dot(residuals.cwiseAbs2()) / 2, residuals, Vector::Ones(y.size()),
                      design, weights);
  };
  return {"difference", std::move(expand), response, true};
}

Glm LogisticGlm(Vector y, Index response) {
  auto expand = [y = std::move(y)](const Matrix& design, const Vector& predictors,
                                   const Vector& weights) {
    const Eigen::ArrayXd logits = predictors;
    const Eigen::ArrayXd odds = (-logits.abs()).exp();
    const Eigen::ArrayXd chances = (logits > 0).select(1.0, odds) / (1 + odds);
    const Vector losses = logits.max(0.0) + (1 + odds).log() - y.array() * logits;
    return ExpandRows(weights.dot(losses), y.array() - chances, odds / (1 + odds).square(), design,
                      weights);
  };
  return {"odds ratio", std::move(expand), response};
}

Glm CoxGlm(const Vector& times, Vector events) {
  auto expand = [time_of_row = Levels(times, Vector::Ones(times.size())).of_row,
                 events = std::move(events)](const Matrix& design, const Vector& predictors,
                                             const Vector& weights) {
    return ExpandCox(time_of_row, events, design, predictors, weights);
  };
  return {"hazard ratio", std::move(expand)};
}

GlmFit::GlmFit(const Glm& glm, const Matrix& design, const Vector& ridges, const Vector& weights,
               const Indices& groups)
    : coefficients_(Vector::Zero(design.cols())) {
  const auto expand = [&](const Vector& coefficients) {
    Glm::Expansion at = glm.expand(design, Multiply(design, coefficients), weights);
    at.loss += ridges.dot(coefficients.cwiseAbs2()) / 2;
    at.information.diagonal() += ridges;
    return at;
  };
  Glm::Expansion at = expand(coefficients_);
  const auto curvature = [&] { return Cholesky(at.information, 1e-12 * at.information.trace()); };
  double length = 1;
  for (int round = 0; round < kMostNewtonSteps; ++round) {
    const Vector slope = at.scores.colwise().sum().transpose() - ridges.cwiseProduct(coefficients_);
    const Vector step = length * curvature().Solve(slope);
    if (step.dot(slope) < kLeastPromise) break;
    Glm::Expansion next = expand(coefficients_ + step);
    length = next.loss < at.loss ? 1 : length / 2;
    if (length < 1) continue;
    coefficients_ += step;
    at = std::move(next);
  }
  residuals_ = at.residuals;

  const Matrix inverse = curvature().Inverse();
  sandwich_ = Gram(Influences(at, design, weights, groups, inverse).transpose());
  const Vector totals = GroupSums(weights, groups);
  const double rows = weights.sum() * weights.sum() / weights.squaredNorm();
  const double spare = std::max(rows - static_cast<double>(design.cols()), 1.0);
  freedom_ = std::clamp(totals.sum() * totals.sum() / totals.squaredNorm() - 1, 1.0, spare);
  const double noise =
      glm.linear ? weights.dot(residuals_.cwiseAbs2()) / weights.sum() * rows / spare : 1;
  const Vector informed = weights.cwiseProduct(at.variances);
  modelled_ = inverse * (noise * informed.dot(weights) / (informed.sum() + 1e-200));
}

double GlmFit::Margin(Index column) const {
  return kNormalQuantile * StudentWidening(freedom_) *
         std::sqrt(std::max(modelled_(column, column), sandwich_(column, column)));
}

double GlmFit::PValue(const Indices& columns, Index rank, double inflation) const {
  const auto tail = [&](const Matrix& covariance, double factor) {
    const Matrix own = TakeColumns(TakeRows(covariance, columns), columns);
    return HotellingTail(Wald(TakeRows(coefficients_, columns), own) / factor, rank, freedom_);
  };
  return std::max(tail(modelled_, inflation), tail(sandwich_, 1));
}

}  // namespace lsgdr
