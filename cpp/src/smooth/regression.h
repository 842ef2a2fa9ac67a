// Penalised regression of a law's latents on features, for any likelihood.
#pragma once

#include <functional>
#include <vector>

#include "learning/inverse_root.h"
#include "smooth/variances.h"

namespace lsgdr {

// Minus the log-likelihood. `scores` receives each weighted row's derivatives of the
// log-likelihood.
using LatentLoss = std::function<double(const Matrix& latents, Matrix& scores)>;

// The first feature is the constant, which is free. Each later group shares a prior variance.
class PenalisedRegression {
 public:
  PenalisedRegression() = default;
  // `sizes` counts each group's features, and `variances` has a row for each group and a column for
  // each latent: the first guesses, which hold as much as `freedom` coefficients would.
  PenalisedRegression(const Indices& sizes, const Matrix& variances, double freedom);

  // Takes the curvature, from the weighted rows' information about each latent.
  // If the features were themselves fitted, `errors` holds a draw of their errors.
  void Measure(const Matrix& features, const Matrix& curvatures, const Matrix& errors = {});
  // A step towards the penalties with the highest evidence.
  void Retune();
  // Minimises the penalised loss in a few steps.
  void Descend(const Matrix& features, const LatentLoss& loss);
  // Takes the coefficients that come nearest to these latents.
  void Imitate(const Matrix& features, const Matrix& curvatures, const Matrix& latents);

  // The posterior's, for rows of features.
  Vector LatentVariances(const Matrix& features, Index latent) const {
    return roots_[latent].Variances(features);
  }

  Matrix coefficients;  // A column for each latent.

 private:
  Vector Freedoms(Index latent) const;
  void Factor(Index latent);

  std::vector<PriorVariances> variances_;
  std::vector<Matrix> grams_;
  std::vector<Matrix> error_grams_;
  std::vector<InverseRoot> roots_;
};

}  // namespace lsgdr
