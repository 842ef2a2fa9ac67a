// What the latents owe to the rows' groups or covariates, and not to the directions: an intercept
// for each group, or else a coefficient for each column of the covariates' design. Each latent's
// effects have one Gaussian prior, which is tuned for the evidence.
#pragma once

#include <vector>

#include "adaptive/problem.h"
#include "learning/link.h"

namespace lsgdr::adaptive {

// The effects are profiled out: between updates they follow the link's latents linearly, as the
// best ones would under Gaussian noise. By default there are none.
class RandomEffects {
 public:
  RandomEffects() = default;
  RandomEffects(const Problem& problem, const Link& link);

  bool empty() const { return precisions_.size() == 0; }

  // As Link::Rescore, with the effects in the latents and their prior in the loss.
  void Rescore(const Problem& problem, const Link& link, const Matrix& latent_variances,
               Evaluation& at) const;
  // A step of Newton's method for the effects and of MacKay's rule for their priors.
  void Update(const Problem& problem, const Link& link, const Matrix& latent_variances,
              Evaluation& at);

  // Minus twice the log evidence, less twice the loss.
  double Cost() const;
  // The posterior variance of what the effects add to each row's latent.
  Vector Variances(const Problem& problem, Index latent) const;
  // The columns less such a part of their fit by the effects that their Gram matrix, weighted by
  // the latent's curvatures, is the information that the effects leave.
  Matrix Demeaned(const Problem& problem, Index latent, Matrix columns) const;
  // The rows whose outer products the effects take from the information about loadings on x: one
  // for each latent and effect, with column j k + a for input j and direction a.
  Matrix Absorbed(const Problem& problem, const Link& link, const Evaluation& at,
                  const Matrix& x) const;
  // Each weighted row's part in the scores of those loadings, as the effects follow them.
  Matrix RowScores(const Problem& problem, const Link& link, const Evaluation& at,
                   const Matrix& x) const;

 private:
  // The products with a latent's design: its transpose times values of the rows, and itself times
  // values of the effects.
  Matrix Sums(const Problem& problem, Index latent, const Matrix& values) const;
  Matrix AtRows(const Problem& problem, Index latent, const Matrix& effects) const;
  Matrix Values(const Problem& problem, const Matrix& latents) const;
  // `sums` has a row for each effect of each of a law's latents, from `first` on. Returns them
  // times the inverse root of the effects' precision, given the rows' `information` about those
  // latents.
  Matrix InPosteriorUnits(const Problem& problem, Index first, const Matrix& information,
                          Matrix sums) const;

  // For each latent, the covariates' design times `axes_`, which makes its information diagonal as
  // that of the groups is. Empty with groups.
  std::vector<Matrix> designs_;
  std::vector<Matrix> axes_;
  // The others have a column for each latent.
  Vector precisions_;  // Of the prior.
  Matrix curvatures_;  // Of the weighted rows, at the last update.
  Matrix posterior_;   // The effects' precisions.
  Matrix anchors_;     // The effects where the link's latents are zero.
};

}  // namespace lsgdr::adaptive
