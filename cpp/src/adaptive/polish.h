// Fits the directions and the link together, by penalised likelihood.
#pragma once

#include <functional>
#include <limits>

#include "adaptive/problem.h"
#include "adaptive/random_effects.h"
#include "learning/link.h"
#include "learning/prior.h"

namespace lsgdr::adaptive {

inline constexpr double kNoRival = std::numeric_limits<double>::infinity();
// Scores of the same model differ by about this much from one basis or start to another.
inline constexpr double kScoreNoise = 20;
// A gap in scores that neither that nor further polishing will close.
inline constexpr double kDecisive = 50;

struct Candidate {
  Index dimension() const { return directions.cols(); }
  Evaluation Evaluate(const Problem& problem) const {
    return EvaluateAt(problem, Multiply(problem.x, directions));
  }
  Evaluation EvaluateAt(const Problem& problem, const Matrix& z) const;
  void EvaluateInto(Evaluation& at, const Problem& problem, const Matrix& z) const;

  Indices inputs;
  Matrix directions;  // z = x directions is whitened. Other inputs' rows are zero.
  Family family;
  Link link;
  RandomEffects effects;
  Matrix penalties;         // Of the link's coefficients.
  Matrix latent_variances;  // The posterior's, at the sample's rows.
  // Minus twice the log evidence, relative to y on its own.
  double score = kNoRival;
  double variance = 0;  // Of the directions in the whitened inputs, summed.
  // The distance there to the farthest span that AverageSpans found to be nearly as good.
  double wander = 0;
  // The share of the narrow bumps' degrees of freedom that the first latent uses.
  double saturation = 0;
  BumpShape shape;
  // False if the last polish met its cap while the directions were still moving.
  bool converged = true;
};

// Whether it explains under about a third of the variance. The smoother then ranks starts poorly,
// and the link may follow chance.
inline bool IsWeak(const Problem& problem, const Candidate& fit) {
  constexpr double kWeak = -0.4;  // For each row.
  return fit.score > kWeak * problem.rows();
}

// Fits a link to fixed directions, roughly. Each `draw` places its bumps afresh. A `straight`
// link stays linear in z.
Candidate Begin(const Problem& problem, const Indices& inputs, const Matrix& directions,
                const Family& family, const BumpShape& shape = {}, std::uint64_t draw = 0,
                bool straight = false);

// The score of y with the random effects and no x.
double NullScore(const Problem& problem, const Family& family);

// For a row of a new group, whose intercept is a part of the noise, or with typical covariates.
Candidate WithoutRandomEffects(const Problem& problem, Candidate candidate);

// Improves a candidate on its inputs, which may have changed. Gives up early if it is plain that
// the score will not fall below `rival`. The directions stay as they are unless `moving`.
Candidate Polish(const Problem& problem, Candidate candidate, double rival, bool moving = true);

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
// Fits a quadratic link to fixed directions on those sums alone, for a signal that the sample is
// too short to show.
Candidate BeginOnSums(const Problem& problem, const Matrix& directions, const SumLikelihood& sum,
                      double ratio);

}  // namespace lsgdr::adaptive
