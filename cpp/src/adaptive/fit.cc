// From the data to the model: screen, sample, search, test, and carry the result to all rows.
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "adaptive/all_rows.h"
#include "adaptive/dependence.h"
#include "adaptive/inference.h"
#include "adaptive/search.h"
#include "linalg/symmetric.h"
#include "model/projection.h"
#include "runtime/require.h"
#include "screening/screening.h"

namespace lsgdr {
namespace adaptive {
namespace {

constexpr Index kLeastRows = 5;
constexpr Index kMostTargets = 100;

void CheckOptions(const Data& data, const AdaptiveOptions& options) {
  RequireTarget(data);
  RequireComponents(options.components, data.schema().features);
  Require(data.schema().targets <= kMostTargets, "y has ", data.schema().targets,
          " columns, but may have at most ", kMostTargets,
          ". Pass its leading principal components.");
  Require(options.centres >= 1, "n_centers is ", options.centres, ", but must be at least 1.");
  Require(options.tuning_rows >= kLeastRows, "tuning_rows is ", options.tuning_rows,
          ", but must be at least ", kLeastRows, ".");
}

// Screens the inputs if there are too many to fit a loading to each.
std::optional<Screening> ScreenIfWide(const Data& data, const Survey& survey,
                                      const AdaptiveOptions& options, Context& context) {
  const double rows = std::min(survey.effective_rows, static_cast<double>(options.tuning_rows));
  const auto most = static_cast<Index>(
      std::max({10.0, std::min(rows / 2.999, 100.0), std::min(rows / 7.999, 500.0)}));
  if (static_cast<Index>(survey.frame.columns.size()) <= std::max(most, options.components))
    return std::nullopt;
  ScreeningOptions screening;
  screening.least_kept = std::max(screening.least_kept, options.components);
  screening.most_kept = std::max(most, screening.least_kept);
  screening.seed = options.seed;
  return ScreenInputs(data, survey, screening, context);
}

struct Estimate {
  Matrix directions;  // Orthonormal, in the standardised inputs.
  Vector eigenvalues;
  Inference::Uncertainty uncertainty;
};

// The eigenvectors of the mean outer product of the gradient of log p(y | x).
Estimate Describe(const Problem& problem, const Inference& inference, const Indices& inputs,
                  Matrix loadings) {
  loadings.array().colwise() /= problem.bulk.scale().array();
  const Matrix to_orthonormal = Whitener(Gram(loadings.transpose()), 0);
  const Matrix from_orthonormal =
      Multiply(Multiply(loadings, to_orthonormal).transpose(), loadings);
  const Spectrum spectrum(
      Multiply(Multiply(from_orthonormal, inference.information()), from_orthonormal.transpose()));
  const Matrix mixing = Multiply(to_orthonormal, spectrum.vectors);
  return {Multiply(loadings, mixing), spectrum.values.cwiseMax(0),
          inference.Assess(inputs, Multiply(loadings, mixing), mixing)};
}

Estimate Conclude(const Data& data, const Sample& sample, const Problem& problem,
                  const Findings& findings) {
  if (sample.whole)
    return Describe(problem, Inference(problem, findings.chosen), findings.chosen.inputs,
                    findings.averaged);
  const double ratio = sample.total_effective_rows / sample.effective_rows;
  const Candidate candidate = FitAllRows(data, sample, problem, findings.chosen, ratio);
  const Inference inference(problem, candidate, ratio);
  const Indices inputs =
      problem.options.select_inputs ? inference.SelectInputs() : candidate.inputs;
  return Describe(problem, inference, inputs, inference.Loadings(inputs));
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

void Store(Archive& model, const Frame& frame, const Estimate& estimate, Index components,
           const std::optional<Screening>& screening) {
  const Index fitted = estimate.eigenvalues.size();
  const Index columns = std::max<Index>(components, 1);
  SetProjection(model, frame, estimate.directions, columns, estimate.eigenvalues,
                Multiply(estimate.directions.leftCols(fitted).cwiseAbs2(), estimate.eigenvalues));
  model.SetCount("dimension", components);
  model.Set("support",
            frame.Expand((estimate.directions.rowwise().squaredNorm().array() > 0).cast<double>()));
  Matrix errors = Matrix::Zero(frame.scale.size(), columns);
  errors.leftCols(fitted) = estimate.uncertainty.standard_errors;
  model.Set("standard_errors",
            frame.Expand(errors.array().colwise() / frame.scale.array()).transpose());
  Vector p_values = screening ? screening->p_values : Vector::Ones(frame.mean.size());
  for (Index j = 0; j < frame.scale.size(); ++j)
    p_values(frame.columns[j]) = estimate.uncertainty.p_values(j);
  model.Set("p_values", p_values);
}

Sample SampleFor(const Data& data, const Survey& survey, const std::optional<Screening>& screening,
                 const AdaptiveOptions& options, Context& context) {
  SampleOptions sampling;
  sampling.most_rows = options.tuning_rows;
  sampling.seed = options.seed;
  if (screening) sampling.columns = screening->kept;
  const auto rows = static_cast<double>(std::min(options.tuning_rows, survey.rows));
  const double centres = std::min(static_cast<double>(options.centres), rows);
  RequireMemory(centres * (4 * rows + 8 * centres), "n_centers=", options.centres,
                " with tuning_rows=", options.tuning_rows);
  Sample sample = DrawSample(data, survey, sampling, context);
  Require(sample.effective_rows >= 2, "sample_weight is so uneven that the rows count as ",
          sample.effective_rows,
          ", but they must count as at least 2: (sum of weights)^2 / sum of squared weights.");
  return sample;
}

// Stores the evidence for each number of directions, and returns whether y depends on x.
bool StoreEvidence(Archive& model, const Problem& problem, const Vector& scores,
                   const std::optional<Screening>& screening) {
  const double log_p = LogDependencePValue(
      problem, scores.minCoeff(), screening ? std::optional(screening->p_any) : std::nullopt);
  // The test sets the gap between no directions and the best number of them.
  const double gap = 2 * (log_p - std::log(kDependenceLevel));
  model.Sum("dimension_scores", scores.size() + 1).bottomRows(scores.size()) =
      scores.array() - scores.minCoeff() + gap;
  model.SetNumber("dependence_p_value", std::exp(log_p));
  model.SetCount("dependent", gap < 0 ? 1 : 0);
  return gap < 0;
}

Archive FitModel(const Data& data, const AdaptiveOptions& options, Context& context) {
  context.Stage(0.1);
  const Survey survey = SurveyData(data, kLeastRows, context);
  const std::optional<Screening> screening = ScreenIfWide(data, survey, options, context);
  const Sample sample = SampleFor(data, survey, screening, options, context);
  context.Stage(sample.whole ? 1 : 0.4);
  Problem problem(sample, options, screening ? screening->searched : sample.x.cols(), context);
  const Findings findings = Search(problem);

  Archive model = NewModel("adaptive", data.schema().features);
  model.SetCount("classes", data.schema().classes);
  const bool dependent = StoreEvidence(model, problem, findings.scores, screening);
  if (options.components == kAuto && !dependent) {
    const Matrix none(problem.inputs(), 0);
    Store(model, sample.frame, {none, Vector(), {Vector::Ones(problem.inputs()), none}}, 0,
          screening);
    return model;
  }
  const Index components =
      options.components == kAuto ? findings.chosen.dimension() : options.components;
  Estimate estimate = Conclude(data, sample, problem, findings);
  Extend(estimate, findings.metric.array().colwise() / problem.bulk.scale().array(), components);
  Store(model, sample.frame, estimate, components, screening);
  return model;
}

}  // namespace
}  // namespace adaptive

AdaptiveModel Fit(const Data& data, const AdaptiveOptions& options, const Execution& execution) {
  adaptive::CheckOptions(data, options);
  Context context(execution);
  return AdaptiveModel(Model(adaptive::FitModel(data, options, context)));
}

}  // namespace lsgdr
