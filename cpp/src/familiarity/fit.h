// What a model keeps of its training rows, to judge and to explain new ones.
#pragma once

#include "data/sample.h"

namespace lsgdr::familiarity {

struct TrainingRows {
  const Survey& survey;
  const Sample& sample;  // Its x holds the model's standardised inputs.
  Indices columns;       // The features that the first of those are. Any others are products.
  Vector importances;    // For each feature, the variance that it gives a standardised y.
  bool may_be_kept;      // If not, the model must hold none of the rows.
  std::uint64_t seed;
};

// The rows are those after the model's input warps.
void Remember(const TrainingRows& rows, Context& context, Archive& model);

}  // namespace lsgdr::familiarity
