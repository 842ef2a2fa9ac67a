// The generalised linear model beside a fit: a line in each input, the covariates' terms, and
// whatever of the fitted link is not linear.
//
// A loading shows an input only as far as it acts as the others do: where the link is steep, and on
// the same features of y. A line also shows one that acts in its own way, such as a treatment that
// prevents late deaths beside inputs that cause early ones.
#pragma once

#include <vector>

#include "adaptive/polish.h"
#include "statistics/glm.h"

namespace lsgdr::adaptive {

class LinearTerms {
 public:
  // `fit` may have no directions. Keeps a reference to the problem.
  LinearTerms(const Problem& problem, const Candidate& fit);

  // For each column, the p-value of its input's lines. All are 1 if the target has no such model,
  // or the rows are too few for it.
  const Vector& p_values() const { return p_values_; }
  // Joins them with those of the loadings, which had `ratio` times as many rows.
  Vector Joined(const Vector& loading_p_values, double ratio) const;

  // Stores the covariates' effects, and their p-values among those that the model has.
  void StoreEffects(Archive& model, const Frame& frame) const;

 private:
  // Of these columns of the design, which have this rank, in any response.
  double PValue(const Indices& columns, Index rank, double inflation) const;

  const Problem& problem_;
  std::vector<Glm> glms_;
  std::vector<GlmFit> fits_;
  Vector p_values_;
  double share_ = 0;  // Of a test's level, which goes to the lines.
};

}  // namespace lsgdr::adaptive
