// Fits the directions and the link together, by penalised likelihood.
#pragma once

#include <functional>
#include <limits>

#include "adaptive/link.h"

namespace lsgdr::adaptive {

struct Candidate {
  Index dimension() const { return directions.cols(); }

  Indices inputs;
  Matrix directions;  // z = x directions is whitened. Other inputs' rows are zero.
  Link link;
  Matrix penalties;  // Of the link's coefficients.
  Matrix doubts;     // The variances of the sample's latents.
  // Minus twice the log evidence, relative to y on its own.
  double score = std::numeric_limits<double>::infinity();
};

// Fits a link to fixed directions, roughly.
Candidate Begin(const Problem& problem, const Indices& inputs, const Matrix& directions, Family family);

// Improves a candidate on its inputs, which may have changed. Gives up early if it is plain that
// the score will not fall below `rival`.
Candidate Polish(const Problem& problem, Candidate candidate,
                 double rival = std::numeric_limits<double>::infinity());

// The loss over some rows, and the gradients of their log-likelihood.
struct Totals {
  double loss = 0;
  Matrix coefficients;
  Matrix directions;
};
using SumLikelihood = std::function<Totals(const Matrix& directions, const Link& link)>;

// Maximises the likelihood that `sum` gives, of `ratio` times as many rows as the sample has,
// in few calls. The laws and the penalties stay as they are.
Candidate PolishOnSums(const Problem& problem, Candidate candidate, const SumLikelihood& sum, double ratio);

}  // namespace lsgdr::adaptive
