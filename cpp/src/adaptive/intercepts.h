// A random intercept for each group and each latent, with a Gaussian prior that is tuned for the
// evidence. It takes up what the rows of a group share, so that what differs between them counts in
// full.
#pragma once

#include "adaptive/problem.h"
#include "learning/link.h"

namespace lsgdr::adaptive {

// The intercepts are profiled out: between updates they follow the link's latents linearly, as the
// best ones would under Gaussian noise. Without groups, or by default, there are none.
class Intercepts {
 public:
  Intercepts() = default;
  Intercepts(const Problem& problem, const Link& link);

  bool empty() const { return precisions_.size() == 0; }

  // As Link::Rescore, with the intercepts in the latents and their prior in the loss.
  void Rescore(const Problem& problem, const Link& link, const Matrix& latent_variances,
               Evaluation& at) const;
  // A step of Newton's method for the intercepts and of MacKay's rule for their priors.
  void Update(const Problem& problem, const Link& link, const Matrix& latent_variances,
              Evaluation& at);

  // Minus twice the log evidence, less twice the loss.
  double Cost() const;
  // The posterior variance of each row's intercept.
  Vector Variances(const Problem& problem, Index latent) const;
  // The columns less such a part of their group means that their Gram matrix, weighted by the
  // latent's curvatures, is the information that the intercepts leave.
  Matrix Demeaned(const Problem& problem, Index latent, Matrix columns) const;
  // The rows whose outer products the intercepts take from the information about loadings on x: one
  // for each latent and group, with column j k + a for input j and direction a.
  Matrix Absorbed(const Problem& problem, const Link& link, const Evaluation& at,
                  const Matrix& x) const;

 private:
  Matrix Values(const Problem& problem, const Matrix& latents) const;

  Vector precisions_;  // Of each latent's prior.
  Matrix shares_;      // Each row's curvature, over its group's posterior precision.
  Matrix posterior_;   // The precisions, with a row for each group.
  Matrix anchors_;     // The intercepts where the link's latents are zero.
};

}  // namespace lsgdr::adaptive
