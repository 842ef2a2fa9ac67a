// The first two directions are the picture of the classes. Gradients are steep at the borders, so
// their eigenvectors favour directions that each split off one class. A plane that keeps many
// classes apart must be fitted.
#pragma once

#include "adaptive/search.h"

namespace lsgdr::adaptive {

inline bool NeedsPlane(const Problem& problem, Index k) {
  return k > 2 && problem.target.FitsPlane(problem);
}

// The likeliest plane within the whitened projections z, with its directions in z. It is sought
// from the first two `axes`, the first two columns and the linear discriminants.
Candidate BestPlane(const Problem& problem, const Matrix& z, const Matrix& axes);

// Where the classes are nearly separable, many spans are as good as the chosen one. If one of them
// holds a far better plane, which is sought from `start`, it takes the chosen one's place.
void IncludeBestPlane(const Problem& problem, const Candidate& start, Findings& findings);

}  // namespace lsgdr::adaptive
