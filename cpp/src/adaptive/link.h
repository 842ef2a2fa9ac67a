// A model of p(y | z): a law for each target, whose latents are combinations of a basis in z.
#pragma once

#include <vector>

#include "adaptive/basis.h"
#include "adaptive/law.h"

namespace lsgdr::adaptive {

struct Family {
  // One for each target, not yet fitted. A null one stands for slices, which depend on z.
  std::vector<Law::Pointer> laws;
  bool last_resort = false;  // Worth its cost only if the simpler families disagree.
};

// Those that suit the problem's targets, the likeliest first.
std::vector<Family> ListFamilies(const Problem& problem);

// The link at some rows.
struct Evaluation {
  Matrix features;
  Matrix latents;
  double loss = 0;   // Minus the weighted log-likelihood.
  Matrix scores;     // The derivatives of each row's log-likelihood with respect to its latents,
  Matrix slopes;     // those of the latents with respect to z, as Basis::Slopes lays them out,
  Matrix gradients;  // and those of log p(y | z) with respect to z.
};

struct Link {
  Link() = default;
  // With zero coefficients.
  Link(const Problem& problem, const Matrix& z, const Family& family);
  explicit Link(const Archive& archive);
  Archive ToArchive() const;

  // `doubts` holds the variances of the latents.
  Evaluation Evaluate(const Matrix& z, const Matrix& y, const Vector& weights,
                      const Matrix& doubts) const;
  // Sets the loss, scores and gradients alone, for when only the laws or the doubts have changed.
  void Rescore(Evaluation& at, const Matrix& y, const Vector& weights, const Matrix& doubts) const;
  // Refits the laws' own parameters.
  void Adapt(const Evaluation& at, const Matrix& y, const Vector& weights, const Matrix& doubts,
             bool settled);

  Matrix Curvatures(const Evaluation& at) const;
  // Each row's Fisher information about z. Entry (a, b) is in column a k + b.
  Matrix Information(const Evaluation& at) const;
  bool Heeds(Index latent) const;
  double Offset() const;

  Basis basis;
  std::vector<Law::Pointer> laws;
  Matrix coefficients;  // A column for each latent, law by law.
};

}  // namespace lsgdr::adaptive
