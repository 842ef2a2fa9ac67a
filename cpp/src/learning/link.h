// A model of p(y | z): a law for each target, whose latents are combinations of a basis in z.
#pragma once

#include <vector>

#include "learning/basis.h"
#include "learning/law.h"
#include "linalg/symmetric.h"
#include "runtime/context.h"

namespace lsgdr {

// The link at some rows.
struct Evaluation {
  // Sets the gradients from the scores and the slopes.
  void ChainScores();

  Matrix features;
  Matrix latents;
  double loss = 0;   // Minus the weighted log-likelihood.
  Matrix scores;     // The derivatives of each row's log-likelihood with respect to its latents,
  Matrix slopes;     // those of the latents with respect to z, as Basis::Slopes lays them out,
  Matrix gradients;  // and those of log p(y | z) with respect to z.
  std::vector<Matrix> conditions;  // Of each law.
};

struct Link {
  Link() = default;
  // With zero coefficients, for `rows` whose projections are z.
  Link(Basis basis, const Matrix& z, const Rows& rows, const Family& family);
  // ReadLink, in target/, reads it back.
  Archive ToArchive() const;
  static std::string LawPrefix(Index target) { return "law" + std::to_string(target) + "."; }

  // These use the rows' y, weights and extras, and z in place of their x.
  Evaluation Evaluate(const Matrix& z, const Rows& rows, const Matrix& latent_variances) const;
  // Sets the features, latents and slopes alone.
  void Place(Evaluation& at, const Matrix& z) const;
  // Sets the loss, scores and gradients alone, for when only the laws or variances have changed.
  void Rescore(Evaluation& at, const Rows& rows, const Matrix& latent_variances) const;
  // Refits the laws' own parameters.
  void RefitLaws(const Evaluation& at, const Rows& rows, const Matrix& latent_variances,
                 bool settled);

  // The distinct names of the laws, with commas between them.
  std::string LawNames() const;
  Matrix Curvatures(const Evaluation& at) const;
  // Each row's Fisher information about z. Entry (a, b) is in column a k + b.
  Matrix Information(const Evaluation& at) const;
  // The laws' summaries, side by side.
  Matrix Summaries(const Matrix& latents) const;
  // Likewise their predictors.
  Matrix Predictors(const Matrix& latents) const;
  bool AveragesOver(Index latent) const;
  double ScoreOffset() const;

  Basis basis;
  std::vector<Law::Pointer> laws;
  Matrix coefficients;  // A column for each latent, law by law.
};

// Of each row, which need not be one that the link was fitted to.
Vector LogLikelihoods(const Link& link, const Matrix& z, const Rows& rows);

// Of the mean outer product of the summaries' gradients in z.
Spectrum SummarySlopes(const Link& link, const Matrix& z, const Vector& weights);

}  // namespace lsgdr
