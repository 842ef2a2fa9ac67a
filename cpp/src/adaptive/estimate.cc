#include "adaptive/estimate.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "adaptive/all_rows.h"
#include "adaptive/plane.h"
#include "adaptive/ranking.h"
#include "adaptive/selection.h"
#include "adaptive/straight_link.h"
#include "adaptive/surrogate.h"

namespace lsgdr::adaptive {
namespace {

// As a share of the variance of y.
constexpr double kLittleError = 0.02;
// As multiples of the most that a link may have.
constexpr Index kSurrogateKernels = 3;
constexpr Index kUnreducedKernels = 2;
// Keeps the importances defined where no input is significant.
constexpr double kLeastBelief = 0.01;
// An input is kept if its line is significant at this level, corrected for the number of inputs.
constexpr double kKeepingLevel = 0.05;

// Without noise, the link's few bumps limit its slopes, and what they miss of y passes for a spread
// with slopes of its own. Returns a surrogate on z if that comes far closer.
std::unique_ptr<Surrogate> CloserThanLink(const Problem& problem, const Candidate& fit) {
  if (!problem.target.IsOneNumber(problem) || !problem.groups.empty() ||
      !problem.covariates.empty())
    return nullptr;
  const Matrix means = fit.link.Summaries(fit.Evaluate(problem).latents).col(0);
  const auto variance = [&](const Matrix& values) {
    return MeanSquare(Centred(values, problem.weights), problem.weights)(0);
  };
  const double left = variance(problem.y - means) / variance(problem.y);
  if (left > kLittleError && fit.shape.density == 1) return nullptr;
  auto surrogate = std::make_unique<Surrogate>(problem, fit.directions, kSurrogateKernels);
  return surrogate->error() < left / 2 ? std::move(surrogate) : nullptr;
}

// What to shrink each column's importance by. An importance is a squared effect, and the effect is
// shrunk by one less the least Bayes factor that its p-value allows (Sellke, Bayarri and Berger
// 2001). Inputs that stand in for each other all have large p-values, so each keeps the share that
// another one in use explains of it.
Vector Beliefs(const Problem& problem, const Indices& columns, const Vector& p_values) {
  const double e = std::exp(1.0);
  const Array p = p_values.array().max(1e-300).min(1 / e);
  Vector beliefs = (1 + e * p * p.log()).square().max(kLeastBelief);
  const Matrix& covariance = problem.covariance;
  for (const Index input : problem.support.InputsOf(columns)) {
    const Indices& own = problem.support.inputs()[input];
    double belief = beliefs(own[0]);
    for (const Index other : columns) {
      if (std::binary_search(own.begin(), own.end(), other)) continue;
      for (const Index column : own) {
        belief =
            std::max(belief, std::pow(covariance(column, other), 2) /
                                 (covariance(column, column) * covariance(other, other) + 1e-200));
      }
    }
    for (const Index column : own) beliefs(column) = belief;
  }
  return beliefs;
}

Vector Importances(const Problem& problem, const Link& link, const Surrogate* closer,
                   const Indices& columns, const Matrix& loadings, const Vector& p_values) {
  std::vector<Indices> inputs;
  for (const Index input : problem.support.InputsOf(columns))
    inputs.push_back(problem.support.inputs()[input]);
  const Index pairs = ShuffledPairs(inputs, problem.count());
  Vector importances = closer != nullptr
                           ? closer->Importances(inputs, pairs)
                           : LinkImportances(link, problem.x, loadings, problem.weights, inputs,
                                             problem.options.seed, problem.context);
  importances.array() *= Beliefs(problem, columns, p_values).array();
  if (problem.misfit_effect == 1) return importances;
  // An input may matter mostly through what the directions leave out.
  const Matrix kept = TakeColumns(Matrix::Identity(problem.inputs(), problem.inputs()), columns);
  const Vector unreduced = Surrogate(problem, kept, kUnreducedKernels).Importances(inputs, pairs);
  return importances / (importances.sum() + 1e-200) + unreduced / (unreduced.sum() + 1e-200);
}

// Whitening would turn the axes by the chance correlations of inputs that have none, as in a
// designed experiment. So their gradients are measured in the standardised inputs.
Ordering WithoutChanceCorrelations(const Problem& problem, const Candidate& fit,
                                   Ordering ordering) {
  if (NeedsPlane(problem, fit.dimension()) || !problem.support.Uncorrelated(fit.inputs))
    return ordering;
  const Matrix to_orthonormal = Whitener(Gram(fit.directions.transpose()), 0);
  if (to_orthonormal.cols() < fit.dimension()) return ordering;
  const Matrix gradients =
      Multiply(fit.directions, ordering.axes * ordering.eigenvalues.cwiseSqrt().asDiagonal());
  const Spectrum spectrum(
      Gram(Multiply(Multiply(fit.directions, to_orthonormal).transpose(), gradients)));
  return {Multiply(to_orthonormal, spectrum.vectors), spectrum.values.cwiseMax(0)};
}

// `loadings` on `columns` are near those of `fit`, whose link has no intercepts.
Estimate Describe(const Inference& inference, const Candidate& fit, const Indices& columns,
                  const Matrix& loadings, const Matrix& scatter, const LinearTerms& lines,
                  double ratio, const StraightLink& straight = {}) {
  const Problem& problem = inference.problem;
  const std::unique_ptr<Surrogate> closer = CloserThanLink(problem, fit);
  Ordering ordering = OrderDirections(problem, fit.link, Multiply(problem.x, fit.directions));
  if (closer) {
    const Spectrum slopes = closer->Slopes();
    ordering = {slopes.vectors, slopes.values.cwiseMax(0)};
  }
  ordering = WithoutChanceCorrelations(problem, fit, std::move(ordering));
  // Made orthonormal in turn, so that the leading directions keep their span.
  const Matrix scaled = loadings.array().colwise() / problem.scales.array();
  const Matrix to_orthonormal = Whitener(Gram(scaled.transpose()), 0);
  const Matrix from_orthonormal = Multiply(Multiply(scaled, to_orthonormal).transpose(), scaled);
  const Matrix mixing = Multiply(
      to_orthonormal,
      Orthonormalise(Multiply(from_orthonormal, ordering.axes.leftCols(to_orthonormal.cols()))));
  Uncertainty uncertainty = Assess(inference, columns, loadings, mixing, scatter);
  uncertainty.p_values = lines.Joined(straight.Averaged(uncertainty.p_values), ratio);
  return {Multiply(scaled, mixing), ordering.eigenvalues.head(mixing.cols()), uncertainty,
          Importances(problem, fit.link, closer.get(), columns, loadings, uncertainty.p_values)};
}

Indices WithSignificantLines(const Problem& problem, Indices columns, const LinearTerms& lines) {
  const auto tests = static_cast<double>(problem.support.searched());
  for (Index j = 0; j < problem.inputs(); ++j) {
    if (lines.p_values()(j) * tests < kKeepingLevel) columns.push_back(j);
  }
  return problem.support.WholeInputs(columns);
}

Conclusion FromAllRows(const Data& data, const Sample& sample, const Problem& problem,
                       const Findings& findings, const LinearTerms& lines) {
  const Candidate& chosen = findings.chosen;
  Candidate fit = WithoutRandomEffects(problem, chosen);
  if (sample.whole || problem.sample_suffices) {
    const Inference inference(problem, chosen);
    const Indices inputs = WithSignificantLines(problem, chosen.inputs, lines);
    const Matrix loadings =
        inputs == chosen.inputs ? findings.averaged : inference.Loadings(inputs);
    return {Describe(inference, fit, inputs, loadings, findings.scatter, lines, 1,
                     StraightLink(problem, chosen)),
            fit};
  }
  const double ratio = sample.total_effective_rows / sample.effective_rows;
  fit = FitAllRows(data, sample, problem, std::move(fit), ratio);
  const Inference inference(problem, fit, DescribeAllRows(data, sample, problem, fit, ratio));
  const Indices inputs = problem.options.select_inputs ? SelectInputs(inference) : fit.inputs;
  return {
      Describe(inference, fit, inputs, inference.Loadings(inputs), findings.scatter, lines, ratio),
      fit};
}

// Adds directions of the learned metric, for more components than the likelihood fits.
void Extend(Estimate& estimate, const Matrix& metric, Index components) {
  const Index fitted = estimate.directions.cols();
  if (components <= fitted) return;
  Matrix all(metric.rows(), fitted + metric.cols());
  all << estimate.directions, metric;
  all = Orthonormalise(std::move(all));
  Indices kept;
  for (Index c = 0;
       c < all.cols() && static_cast<Index>(kept.size()) < std::min(components, metric.cols());
       ++c) {
    if (!all.col(c).isZero()) kept.push_back(c);
  }
  estimate.directions = TakeColumns(all, kept);
}

}  // namespace

Conclusion Conclude(const Data& data, const Sample& sample, const Problem& problem,
                    const Findings& findings, const LinearTerms& lines, Index components) {
  Conclusion conclusion = FromAllRows(data, sample, problem, findings, lines);
  Extend(conclusion.estimate, findings.metric.array().colwise() / problem.scales.array(),
         components);
  return conclusion;
}

}  // namespace lsgdr::adaptive
