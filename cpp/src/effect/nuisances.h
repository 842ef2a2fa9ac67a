// Cross-fitted models of the treatment and the outcome: no row's values come from a model that saw
// that row, or its group.
#pragma once

#include <vector>

#include "effect/study.h"

namespace lsgdr::effect {

// The rows held out from one pair of models, as positions in the study.
using Folds = std::vector<Indices>;

// What x says of the treatment.
struct Assignment {
  // Throws InvalidArgument if x all but fixes it.
  Assignment(const Study& study, const Folds& folds, std::uint64_t seed, Context& context);

  Vector means;
  Vector variances;    // Held above a floor, so that they can divide.
  Vector has_overlap;  // 1 or 0.
  double overlap = 1;  // Its weighted mean.
};

// What x and the treatment say of y.
struct Outcomes {
  Outcomes(const Study& study, const Folds& folds, const Assignment& assignment,
           const Matrix& probes, const EffectOptions& options, Context& context);

  Vector means;      // Given x alone.
  Vector noise;      // The variance of y about the model's value, smoothed and over its mean.
  Vector contrasts;  // The model's own effect.
  Matrix probed;     // That at the rows `probes`, with a column for each fold's model.
};

// A model of y on x and the treatment, from these rows of the study.
Predictor FitOutcome(const Study& study, const Indices& rows, const EffectOptions& options,
                     const Execution& execution);

// For a fit within a step that reports its own progress.
Execution Quiet(Context& context);

}  // namespace lsgdr::effect
