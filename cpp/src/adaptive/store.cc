#include "adaptive/store.h"

#include <algorithm>
#include <cmath>

#include "adaptive/dependence.h"
#include "model/ending.h"
#include "model/projection.h"
#include "runtime/require.h"
#include "statistics/chi_squared.h"
#include "statistics/importances.h"

namespace lsgdr::adaptive {
namespace {

// A gap in scores that stands for odds of 20 to 1.
constexpr double kPlausible = 6;
// The like for k = 0, whose gap comes from a p-value: from 0.004 to 0.1.
constexpr double kPlausibleIndependence = 3.2;

// A distance between spans at which one direction has turned by 30 degrees.
constexpr double kOtherDirection = 0.7;

// Those within one standard error of the best are plausible too. So are more directions if only the
// charge for misfit rules them out.
void StorePlausibleDimensions(Archive& model, const Evidence& evidence, double gap) {
  const Vector& scores = evidence.scores;
  Index best = 0;
  const double lowest = scores.minCoeff(&best);
  const double misfit = MisfitCharge(lowest);
  Index least = best + 1;
  Index most = best + 1;
  for (Index i = 0; i < scores.size(); ++i) {
    if (scores(i) - misfit * static_cast<double>(std::max<Index>(i - best, 0)) >
        lowest + std::max(kPlausible, evidence.errors(i + 1)))
      continue;
    least = std::min(least, i + 1);
    most = std::max(most, i + 1);
  }
  model.SetCount("least_dimension", gap > -kPlausibleIndependence ? 0 : least);
  model.SetCount("most_dimension", gap > kPlausibleIndependence ? 0 : most);
}

}  // namespace

bool StoreEvidence(Archive& model, const Evidence& evidence, double log_p) {
  const Vector& scores = evidence.scores;
  model.Set("dimension_errors", evidence.errors);
  model.SetText("trace", evidence.trace);
  // The test sets the gap between no directions and the best number of them.
  const double gap = 2 * (log_p - std::log(kDependenceLevel));
  model.Sum("dimension_scores", scores.size() + 1).bottomRows(scores.size()) =
      scores.array() - scores.minCoeff() + gap;
  model.SetNumber("dependence_p_value", std::exp(log_p));
  model.SetCount("dependent", gap < 0 ? 1 : 0);
  StorePlausibleDimensions(model, evidence, gap);
  return gap < 0;
}

void StoreEstimate(Archive& model, const Frame& frame, const Estimate& estimate, Index components,
                   const std::optional<Screening>& screening) {
  const Index fitted = estimate.eigenvalues.size();
  const Index columns = std::max<Index>(components, 1);
  SetProjection(model, frame, estimate.directions, columns, estimate.eigenvalues,
                fitted > 0 ? estimate.importances : Vector::Zero(frame.scale.size()));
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

// Of an input's columns, those in use count if there are any. Unless they were tested together, the
// best is corrected for their number.
void StoreInputs(Archive& model, const Indices& input_of_column) {
  Vector support = model.Array("support");
  Vector p_values = model.Array("p_values");
  const std::vector<Indices> inputs = ColumnsOfInputs(input_of_column, Range(support.size()));
  Vector shared(inputs.size());
  for (Index input = 0; input < shared.size(); ++input) {
    const Array used = TakeRows(support, inputs[input]);
    const Array p = (used == used.maxCoeff()).select(TakeRows(p_values, inputs[input]).array(), 1);
    const bool together = (p == p.minCoeff() || p == 1).all();
    shared(input) = std::min(p.minCoeff() * static_cast<double>(together ? 1 : p.size()), 1.0);
    for (const Index column : inputs[input]) support(column) = used.maxCoeff();
  }
  const auto by_column = [&](const Vector& values) {
    Vector spread(support.size());
    for (Index input = 0; input < values.size(); ++input) {
      for (const Index column : inputs[input]) spread(column) = values(input);
    }
    return spread;
  };
  model.Set("support", support);
  model.Set("p_values", by_column(shared));
  model.Set("q_values", by_column(QValues(shared)));
}

void StoreEnding(Archive& model, const Problem& problem, const Candidate& fit, Index components) {
  RecordConvergence(model, fit.converged);
  if (problem.misfit_effect > 1 && components > 0) {
    Record(model, {"misfit",
                   Join("Rows that are close in X have similar residuals, so the directions "
                        "do not describe y in full. The evidence was divided by ",
                        std::round(10 * problem.misfit_effect) / 10, " to allow for it."),
                   {problem.misfit_effect}});
    // What they leave out is one more direction, at least.
    const Index searched = model.Array("dimension_scores").rows() - 1;
    model.SetCount("most_dimension", std::max(model.Count("most_dimension"),
                                              std::min(fit.dimension() + 1, searched)));
  }
  if (fit.wander > kOtherDirection) {
    Record(model, {"other_directions",
                   "Other directions fit nearly as well, so the last ones may change with the seed"
                   " or with a few rows. The standard errors allow for those that were found.",
                   {fit.wander}});
  }
  if (problem.sample_suffices && (components > 0 || !problem.covariates.empty()))
    Record(model, {"sample_only",
                   Join(problem.covariates.empty() ? "The groups are large"
                                                   : "There are columns to adjust for",
                        ", so the estimate uses the ", problem.count(),
                        " rows drawn for tuning. AdaptiveSDR's tuning_rows sets their number."),
                   {static_cast<double>(problem.count())}});
  Record(model, problem.target.Remark(problem));
  if (components > fit.dimension())
    Record(model,
           {"spare_directions",
            Join("Only ", fit.dimension(), " of the ", components,
                 " directions come from the likelihood. The others have no standard errors."),
            {static_cast<double>(fit.dimension())}});
}

}  // namespace lsgdr::adaptive
