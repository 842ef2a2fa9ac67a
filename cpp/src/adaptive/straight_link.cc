#include "adaptive/straight_link.h"

#include <cmath>

#include "adaptive/selection.h"
#include "adaptive/uncertainty.h"

namespace lsgdr::adaptive {

StraightLink::StraightLink(const Problem& problem, const Candidate& chosen) {
  if (!IsWeak(problem, chosen)) return;
  const Candidate fit = PolishAndSelect(
      problem,
      Begin(problem, chosen.inputs, chosen.directions, chosen.family, {}, 0, /*straight=*/true), 0,
      chosen.score + kScoreNoise);
  if (!(fit.score < chosen.score + kDecisive)) return;
  chance_ = 1 / (1 + std::exp((fit.score - chosen.score) / 2));
  const Index k = fit.dimension();
  p_values_ = Assess(Inference(problem, fit), fit.inputs, fit.directions, Matrix::Identity(k, k),
                     Matrix(fit.directions.size(), 0))
                  .p_values;
}

Vector StraightLink::Averaged(const Vector& p_values) const {
  if (chance_ == 0) return p_values;
  return (1 - chance_) * p_values + chance_ * p_values_;
}

}  // namespace lsgdr::adaptive
