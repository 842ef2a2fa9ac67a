// Fits dense directions and the link together, by expectation propagation.
//
// With about as many loadings as rows, fitted indices follow the noise, and a link fitted to them
// would be far too sure. So the link only ever sees each row's index as the other rows predict it.
// Its gradients give a working response, whose ridge regression gives the next indices.
#pragma once

#include "adaptive/polish.h"
#include "dense/shrinkage.h"

namespace lsgdr::dense {

struct Fit {
  Index dimension() const { return z.cols(); }

  Indices singles;
  std::vector<Regression> regressions;  // One for each direction.
  Matrix mixing;                        // z is their held-out values times this, less `origin`.
  Vector origin;
  Matrix working;  // Their responses times `mixing`.
  Matrix z;        // Whitened.
  adaptive::Candidate link;
  Index family = 0;
  // Minus twice the held-out log-likelihood, with the link's charges. The rounds lower this.
  double held_out = adaptive::kNoRival;
  // Minus twice the log evidence, as a Candidate's.
  double score = adaptive::kNoRival;
  // Whether a start's response is an input itself. The score means nothing until a round is done.
  bool provisional = false;
  bool converged = true;
};

class Propagation {
 public:
  // Keeps references to its arguments.
  Propagation(const Shrinkage& shrinkage, const AdaptiveOptions& options, Context& context);

  const Shrinkage& shrinkage() const { return shrinkage_; }
  // The rows, with the leading scores for x.
  const adaptive::Problem& problem() const { return problem_; }
  // Centred and multiplied by the relative weights, which is how those enter a response.
  Matrix Weighted(const Matrix& columns) const;

  // From the regressions of these responses. The score is infinite if they are degenerate.
  Fit Begin(const Matrix& working, Indices singles, Index family) const;
  // Gives up early if it is plain that the score will not fall below `rival`.
  Fit Iterate(Fit fit, int most_rounds, double rival) const;
  // With the family of laws that suits the fit's indices best.
  Fit Race(Fit fit) const;
  // Scales down the weights by how much several targets, or the rows of a group, repeat each other.
  void Temper(const Fit& fit);

 private:
  struct Step;

  bool Regress(Fit& fit, const Matrix& working, const Matrix& near) const;
  void FitLink(Fit& fit, bool afresh) const;
  Step StepFrom(const Fit& fit, const Matrix& z) const;

  const Shrinkage& shrinkage_;
  AdaptiveOptions options_;
  adaptive::Problem problem_;
  std::vector<Family> families_;
};

// The effective number of loadings.
double CountParameters(const Fit& fit);
// The working responses as the regressions had them.
Matrix RegressedResponses(const Fit& fit);
// The regressions' fitted values, in the coordinates of z.
Matrix FittedIndices(const Fit& fit);

}  // namespace lsgdr::dense
