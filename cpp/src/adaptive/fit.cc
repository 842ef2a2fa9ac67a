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

void CheckOptions(const Data& data, const AdaptiveOptions& options) {
  RequireTarget(data);
  RequireComponents(options.components, data.schema().features);
  Require(options.centres >= 1, "n_centers is ", options.centres, ", but must be at least 1.");
  Require(options.tuning_rows >= kLeastRows, "tuning_rows is ", options.tuning_rows, ", but must be at least ", kLeastRows, ".");
}

// Screens the inputs if there are too many to fit a loading to each.
std::optional<Screening> ScreenIfWide(const Data& data, const Survey& survey, const AdaptiveOptions& options, Context& context) {
  const double rows = std::min(survey.effective_rows, static_cast<double>(options.tuning_rows));
  const auto most = static_cast<Index>(std::max({10.0, std::min(rows / 2.999, 100.0), std::min(rows / 7.999, 500.0)}));
  if (static_cast<Index>(survey.frame.columns.size()) <= std::max(most, options.components)) return std::nullopt;
  ScreeningOptions screening;
  screening.least_kept = std::max(screening.least_kept, options.components);
  screening.most_kept = std::max(most, screening.least_kept);
  screening.seed = options.seed;
  return ScreenInputs(data, survey, screening, context);
}

struct Estimate {
  Matrix directions;  // Orthonormal, in the standardised inputs.
  Vector eigenvalues;
  Indices inputs;
  Inference::Uncertainty uncertainty;
};

// The eigenvectors of the mean outer product of the gradient of log p(y | x).
Estimate Describe(const Inference& inference, const Indices& inputs, const Matrix& loadings) {
  const Matrix to_orthonormal = Whitener(Gram(loadings.transpose()), 0);
  const Matrix from_orthonormal = Multiply(Multiply(loadings, to_orthonormal).transpose(), loadings);
  const Spectrum spectrum(Multiply(Multiply(from_orthonormal, inference.information()), from_orthonormal.transpose()));
  const Matrix mixing = Multiply(to_orthonormal, spectrum.vectors);
  return {Multiply(loadings, mixing), spectrum.values.cwiseMax(0), inputs, inference.Assess(inputs, mixing)};
}

Estimate Conclude(const Data& data, const Sample& sample, const Problem& problem, Candidate candidate) {
  if (sample.whole) return Describe(Inference(problem, candidate), candidate.inputs, candidate.directions);
  const double ratio = sample.total_effective_rows / sample.effective_rows;
  candidate = FitAllRows(data, sample, problem, std::move(candidate), ratio);
  const Inference inference(problem, candidate, ratio);
  const Indices inputs = problem.options.select_inputs ? inference.SelectInputs() : candidate.inputs;
  return Describe(inference, inputs, inference.Loadings(inputs));
}

// Adds directions of the learned metric, for more components than the likelihood fits.
void Extend(Estimate& estimate, const Matrix& metric, Index components) {
  const Index fitted = estimate.directions.cols();
  if (components <= fitted) return;
  Matrix all(metric.rows(), fitted + metric.cols());
  all << estimate.directions, metric;
  all = Orthonormalise(std::move(all));
  Indices kept;
  for (Index c = 0; c < all.cols() && static_cast<Index>(kept.size()) < std::min(components, metric.cols()); ++c) {
    if (!all.col(c).isZero()) kept.push_back(c);
  }
  estimate.directions = TakeColumns(all, kept);
}

void Store(Archive& model, const Frame& frame, const Estimate& estimate, Index components, const std::optional<Screening>& screening) {
  const Index fitted = estimate.eigenvalues.size();
  const Index columns = std::max<Index>(components, 1);
  SetProjection(model, frame, estimate.directions, columns, estimate.eigenvalues,
                Multiply(estimate.directions.leftCols(fitted).cwiseAbs2(), estimate.eigenvalues));
  model.SetCount("dimension", components);
  model.Set("support", frame.Expand((estimate.directions.rowwise().squaredNorm().array() > 0).cast<double>()));
  Matrix errors = Matrix::Zero(frame.scale.size(), columns);
  errors.leftCols(fitted) = estimate.uncertainty.standard_errors;
  model.Set("standard_errors", frame.Expand(errors.array().colwise() / frame.scale.array()).transpose());
  Vector p_values = screening ? screening->p_values : Vector::Ones(frame.mean.size());
  for (Index j = 0; j < frame.scale.size(); ++j) p_values(frame.columns[j]) = estimate.uncertainty.p_values(j);
  model.Set("p_values", p_values);
}

}  // namespace
}  // namespace adaptive

AdaptiveModel Fit(const Data& data, const AdaptiveOptions& options, const Execution& execution) {
  using namespace adaptive;
  CheckOptions(data, options);
  Context context(execution);
  context.Stage(0.1);
  const Survey survey = SurveyData(data, kLeastRows, context);
  const std::optional<Screening> screening = ScreenIfWide(data, survey, options, context);
  SampleOptions sampling;
  sampling.most_rows = options.tuning_rows;
  sampling.seed = options.seed;
  if (screening) sampling.columns = screening->kept;
  const Sample sample = DrawSample(data, survey, sampling, context);
  const auto centres = static_cast<double>(std::min(options.centres, sample.rows()));
  RequireMemory(centres * (3.0 * static_cast<double>(sample.rows()) + 8 * centres), "n_centers=", options.centres);

  context.Stage(sample.whole ? 1 : 0.4);
  Problem problem(sample, options, screening ? screening->searched : sample.x.cols(), context);
  Findings findings = Search(problem);
  const auto& candidates = findings.candidates;
  const Index best = BestOf(candidates);
  const double log_p = LogDependencePValue(problem, candidates[best].score, screening ? std::optional(screening->p_any) : std::nullopt);
  const bool dependent = log_p < std::log(kDependenceLevel);
  Vector scores = Vector::Zero(static_cast<Index>(candidates.size()) + 1);
  for (Index k = 1; k < scores.size(); ++k) {
    scores(k) = candidates[k - 1].score - candidates[best].score + 2 * (log_p - std::log(kDependenceLevel));
  }

  const Index components = options.components != kAuto ? options.components : dependent ? best + 1 : 0;
  Estimate estimate;
  if (components > 0) {
    estimate = Conclude(data, sample, problem, options.components == kAuto ? candidates[best] : candidates.back());
    Extend(estimate, findings.metric, components);
  } else {
    estimate = {Matrix(problem.inputs(), 0), Vector(), {}, {Vector::Ones(problem.inputs()), Matrix(problem.inputs(), 0)}};
  }
  Archive model = NewModel("adaptive", data.schema().features);
  Store(model, sample.frame, estimate, components, screening);
  model.SetCount("classes", data.schema().classes);
  model.SetCount("dependent", dependent ? 1 : 0);
  model.SetNumber("dependence_p_value", std::exp(log_p));
  model.Set("dimension_scores", scores);
  return AdaptiveModel(Model(std::move(model)));
}

}  // namespace lsgdr
