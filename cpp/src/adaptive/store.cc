#include "adaptive/store.h"

#include <algorithm>
#include <cmath>

#include "adaptive/dependence.h"
#include "learning/target_features.h"
#include "model/ending.h"
#include "model/projection.h"
#include "runtime/require.h"

namespace lsgdr::adaptive {

bool StoreEvidence(Archive& model, const Vector& scores, double log_p) {
  // The test sets the gap between no directions and the best number of them.
  const double gap = 2 * (log_p - std::log(kDependenceLevel));
  model.Sum("dimension_scores", scores.size() + 1).bottomRows(scores.size()) =
      scores.array() - scores.minCoeff() + gap;
  model.SetNumber("dependence_p_value", std::exp(log_p));
  model.SetCount("dependent", gap < 0 ? 1 : 0);
  return gap < 0;
}

void StoreEstimate(Archive& model, const Frame& frame, const Estimate& estimate, Index components,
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

void StoreEnding(Archive& model, const Problem& problem, const Candidate& fit, Index components) {
  RecordConvergence(model, fit.converged);
  if (problem.set_aside > 0)
    RecordFallback(model, Join("Set aside ", problem.set_aside,
                               " row(s) with an input far outside its usual range."));
  if (problem.classes > kMostClassGroups)
    RecordFallback(model, Join("The rarest of the ", problem.classes,
                               " classes count as one, which leaves ", kMostClassGroups, "."));
  if (components > fit.dimension())
    RecordFallback(
        model, Join("Only ", fit.dimension(), " of the ", components,
                    " directions come from the likelihood. The others have no standard errors."));
}

}  // namespace lsgdr::adaptive
