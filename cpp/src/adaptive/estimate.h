// From the search's findings to the directions that users see, with their uncertainty.
#pragma once

#include "adaptive/linear_terms.h"
#include "adaptive/search.h"
#include "adaptive/uncertainty.h"

namespace lsgdr::adaptive {

struct Estimate {
  Matrix directions;  // Orthonormal, in the standardised inputs.
  Vector eigenvalues;
  Uncertainty uncertainty;
  Vector importances = {};  // Not yet scaled. Empty if there are no directions.
};

struct Conclusion {
  Estimate estimate;
  Candidate fit;  // Whose link goes with the directions.
};

// Carries the chosen candidate to all rows, and describes it with `components` directions.
Conclusion Conclude(const Data& data, const Sample& sample, const Problem& problem,
                    const Findings& findings, const LinearTerms& lines, Index components);

}  // namespace lsgdr::adaptive
