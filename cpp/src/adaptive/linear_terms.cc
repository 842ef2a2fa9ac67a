#include "adaptive/linear_terms.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "adaptive/misfit.h"

namespace lsgdr::adaptive {
namespace {

// With fewer rows for each line, Wald's test is not to be trusted.
constexpr double kRowsForEachLine = 5;
// With more, a fit for each costs much, and their joint test has little power.
constexpr std::size_t kMostResponses = 12;
// A prior standard deviation of 10 keeps separated classes and collinear inputs finite, and moves
// nothing else. The covariates' curves get one of 1.
constexpr double kLineRidge = 0.01;
// The link's curves take power from the lines, so they must be plainly needed. They were fitted to
// the same rows, which makes this level far less strict than it looks.
constexpr double kCurveLevel = 1e-3;
// Each of the two tests keeps at least this share of the level.
constexpr double kLeastLevelShare = 0.2;
// Its exponential is finite.
constexpr double kMostLogRatio = 700;

// The parts of the link's latents and summaries that are not linear in z, decorrelated.
Matrix LinkCurves(const Problem& problem, const Candidate& fit) {
  if (fit.dimension() == 0) return Matrix(problem.count(), 0);
  const Matrix z = Multiply(problem.x, fit.directions);
  const Matrix latents = Multiply(fit.link.basis.Features(z), fit.link.coefficients);
  const Matrix summaries = fit.link.Summaries(latents);
  Matrix curves(z.rows(), latents.cols() + summaries.cols());
  curves << latents, summaries;
  const Vector shares = problem.weights / problem.rows();
  const Matrix lines = Decorrelated(z, shares, 1e-9);
  curves = Centred(curves, shares);
  curves -= Multiply(lines, WeightedProduct(lines, shares, curves));
  if (MeanSquare(curves, shares).trace() < 1e-12) return Matrix(z.rows(), 0);
  return Decorrelated(curves, shares, 1e-6);
}

// The first canonical correlation of the residuals with the link's gradients, which is about that
// of the two tests.
double Agreement(const Vector& residuals, const Matrix& gradients, const Vector& weights) {
  const Vector shares = weights / weights.sum();
  return WeightedProduct(Decorrelated(gradients, shares, 1e-9), shares, residuals).norm() /
         (std::sqrt(shares.dot(residuals.cwiseAbs2())) + 1e-200);
}

}  // namespace

LinearTerms::LinearTerms(const Problem& problem, const Candidate& fit)
    : problem_(problem),
      glms_(problem.target.Glms(problem)),
      p_values_(Vector::Ones(problem.inputs())) {
  const Covariates& covariates = problem.covariates;
  const Index first = covariates.design.cols();
  const double rows = problem.effective();
  const bool roomy = kRowsForEachLine * static_cast<double>(first + problem.inputs()) <= rows;
  const bool tests = roomy && !glms_.empty() && glms_.size() <= kMostResponses;
  if (!tests && covariates.empty()) return;

  const Indices columns = roomy ? Range(problem.inputs()) : fit.inputs;
  const Matrix curves = LinkCurves(problem, fit);
  const Index lines = first + static_cast<Index>(columns.size()) + 1;
  Matrix design(problem.count(), lines + curves.cols());
  if (first > 0) design.leftCols(first) = covariates.design;
  design.middleCols(first, lines - first - 1) = TakeColumns(problem.x, columns);
  design.col(lines - 1).setOnes();
  design.rightCols(curves.cols()) = curves;
  Vector ridges = Vector::Constant(design.cols(), kLineRidge);
  for (const Indices& term : covariates.terms)
    ridges.segment(term[0] + 1, static_cast<Index>(term.size()) - 1).setOnes();
  const Vector weights = problem.weights * (rows / problem.rows());
  for (const Glm& glm : glms_) {
    problem.context.Check();
    GlmFit own(glm, design, ridges, weights, problem.groups);
    if (curves.cols() > 0 && own.PValue(Range(curves.cols(), lines), curves.cols()) > kCurveLevel)
      own = GlmFit(glm, design.leftCols(lines), ridges.head(lines), weights, problem.groups);
    fits_.push_back(std::move(own));
  }
  if (!tests) return;

  double misfit = 1;
  if (problem.misfit_effect > 1) {
    const Vector& residuals = fits_[0].residuals();
    const double spread = std::sqrt(MeanSquare(residuals, weights)(0)) + 1e-200;
    misfit = MeasureMisfit(problem, fit.inputs, residuals / spread).effect;
  }
  for (const Indices& own : problem.support.inputs()) {
    // Columns that the input's others determine, as copies do, add no degree of freedom.
    const Index rank = Whitener(TakeColumns(TakeRows(problem.covariance, own), own), 1e-9).cols();
    Indices places = own;
    for (Index& place : places) place += first;
    const double p = PValue(places, rank, misfit);
    for (const Index column : own) p_values_(column) = p;
  }
  if (fit.dimension() == 0) return;
  const Matrix gradients = fit.Evaluate(problem).gradients;
  for (const GlmFit& own : fits_)
    share_ = std::max(share_, Agreement(own.residuals(), gradients, problem.weights));
  // Lines are favoured until they plainly miss what the link sees.
  share_ = std::clamp(std::sqrt(share_), kLeastLevelShare, 1 - kLeastLevelShare);
}

double LinearTerms::PValue(const Indices& columns, Index rank, double inflation) const {
  double least = 1;
  for (const GlmFit& fit : fits_) {
    least = std::min(least, static_cast<double>(fits_.size()) *
                                fit.PValue(columns, std::max<Index>(rank, 1), inflation));
  }
  return least;
}

// By Simes's rule with weights, which costs nothing where the two tests agree.
Vector LinearTerms::Joined(const Vector& loading_p_values, double ratio) const {
  if (share_ == 0) return loading_p_values;
  const double share = share_ / ratio;
  return loading_p_values.cwiseMax(p_values_)
      .cwiseMin(p_values_ / share)
      .cwiseMin(loading_p_values / (1 - share));
}

void LinearTerms::StoreEffects(Archive& model, const Frame& frame) const {
  const Covariates& covariates = problem_.covariates;
  if (covariates.empty() || fits_.empty()) return;
  Matrix effects(covariates.columns.size() * fits_.size(), Index{kEffectFields});
  Vector p_values = model.Array("p_values");
  Index row = 0;
  for (std::size_t c = 0; c < covariates.columns.size(); ++c) {
    const Indices& term = covariates.terms[c];
    p_values(covariates.columns[c]) = PValue(term, static_cast<Index>(term.size()), 1);
    for (std::size_t r = 0; r < fits_.size(); ++r, ++row) {
      const Glm& glm = glms_[r];
      const Array values =
          covariates.units(static_cast<Index>(c)) *
          (fits_[r].coefficients()(term[0]) + fits_[r].Margin(term[0]) * Eigen::Array3d(0, -1, 1));
      auto effect = effects.row(row);
      effect(kEffectColumn) = static_cast<double>(covariates.columns[c]);
      effect(kEffectResponse) =
          static_cast<double>(glm.linear ? frame.y_columns[glm.response] : glm.response);
      effect.segment(kEffectEstimate, 3) = glm.linear ? Array(frame.y_scale(glm.response) * values)
                                                      : Array(values.min(kMostLogRatio).exp());
      effect(kEffectPValue) = fits_[r].PValue({term[0]}, 1);
    }
  }
  model.Set("p_values", p_values);
  model.Set("adjusted_effects", effects);
  model.SetCount("responses", frame.y_mean.size());
  model.SetText("effect", glms_[0].effect);
}

}  // namespace lsgdr::adaptive
