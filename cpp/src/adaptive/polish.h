// Fits the directions and the link together, by penalised likelihood.
#pragma once

#include <functional>
#include <limits>

#include "adaptive/link.h"

namespace lsgdr::adaptive {

inline constexpr double kNoRival = std::numeric_limits<double>::infinity();
// What each direction adds to the score: its prior odds, and the tuning of its penalties.
inline constexpr double kDirectionCost = 8;

struct Candidate {
  Index dimension() const { return directions.cols(); }
  Evaluation Evaluate(const Problem& problem) const {
    return link.Evaluate(Multiply(problem.x, directions), problem.y, problem.weights, doubts);
  }

  Indices inputs;
  Matrix directions;  // z = x directions is whitened. Other inputs' rows are zero.
  Link link;
  Matrix penalties;  // Of the link's coefficients.
  Matrix doubts;     // The variances of the sample's latents.
  // Minus twice the log evidence, relative to y on its own.
  double score = kNoRival;
  double least_information = 0;  // About z along any axis, summed over the rows.
};

// Fits a link to fixed directions, roughly.
Candidate Begin(const Problem& problem, const Indices& inputs, const Matrix& directions,
                const Family& family);

// Improves a candidate on its inputs, which may have changed. Gives up early if it is plain that
// the score will not fall below `rival`.
Candidate Polish(const Problem& problem, Candidate candidate, double rival);

// The loss over some rows, and the gradients of their log-likelihood.
struct Totals {
  double loss = 0;
  Matrix coefficients;
  Matrix directions;
};
using SumLikelihood = std::function<Totals(const Matrix& directions, const Link& link)>;

// Maximises the likelihood that `sum` gives, of `ratio` times as many rows as the sample has,
// in few calls. The laws and the penalties stay as they are.
Candidate PolishOnSums(const Problem& problem, Candidate candidate, const SumLikelihood& sum,
                       double ratio);

}  // namespace lsgdr::adaptive
