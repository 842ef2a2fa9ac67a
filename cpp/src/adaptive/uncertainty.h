// The inputs' p-values and the loadings' standard errors, from one covariance.
#pragma once

#include "adaptive/inference.h"

namespace lsgdr::adaptive {

struct Uncertainty {
  Vector p_values;
  Matrix standard_errors;
};

// For `loadings` on `columns`, near those of the inference. The errors are of the orthonormal
// directions in the sample's units that `loadings` times `mixing` gives. An input that is left out
// is treated as if it alone were added. The columns of `scatter` are deviations of the loadings'
// entries, whose outer products add to their covariance.
Uncertainty Assess(const Inference& inference, const Indices& columns, const Matrix& loadings,
                   const Matrix& mixing, const Matrix& scatter);

}  // namespace lsgdr::adaptive
