// The likelihood as a quadratic in the loadings of all inputs, those left out too. It gives the
// set of inputs with the highest evidence, their p-values and the loadings' standard errors.
#pragma once

#include "adaptive/polish.h"

namespace lsgdr::adaptive {

class Inference {
 public:
  // For a candidate that was fitted to `ratio` times as many rows as the sample has.
  Inference(const Problem& problem, const Candidate& candidate, double ratio = 1);

  // The mean outer product of the gradient of log p(y | z).
  const Matrix& information() const { return information_; }
  // How many times the scores' variance exceeds what the likelihood expects.
  double dispersion() const { return dispersion_; }

  // The best set, ascending, among the candidate's inputs and the likeliest others.
  Indices SelectInputs() const;
  // The best loadings on these inputs.
  Matrix Loadings(const Indices& inputs) const;

  struct Uncertainty {
    Vector p_values;
    Matrix standard_errors;
  };
  // For orthonormal `directions` in the sample's units, whose projections are z times `mixing`. An
  // input that is left out is treated as if it alone were added.
  Uncertainty Assess(const Indices& inputs, const Matrix& directions, const Matrix& mixing) const;

 private:
  struct Addition;

  Indices Entries(const Indices& inputs) const;
  Addition Add(Index input, const Indices& entries, const Matrix& covariance) const;

  const Problem& problem_;
  Indices inputs_;
  Matrix directions_;
  Matrix information_;
  double dispersion_ = 1;
  // Input j's loadings are entries j k to j k + k - 1 of these.
  Matrix hessian_;
  Matrix variance_;  // Of the score.
  Vector side_;      // The best loadings solve hessian_ loadings = side_.
};

}  // namespace lsgdr::adaptive
