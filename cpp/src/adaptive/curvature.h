// Quadratic views of the likelihood: one for each latent's coefficients, and one for the
// directions. They precondition the descent, tune the penalties and give Laplace's approximation of
// the evidence.
#pragma once

#include <vector>

#include "adaptive/problem.h"
#include "learning/inverse_root.h"
#include "learning/link.h"
#include "linalg/symmetric.h"

namespace lsgdr::adaptive {

// As a penalty. Tuning leaves it alone.
inline constexpr double kSwitchedOff = 1e15;

class LatentCurvature {
 public:
  // `gram` is that of the features, weighted by the rows' curvatures. `coefficients` have Gaussian
  // priors with precisions `penalties`.
  LatentCurvature(Matrix gram, Vector coefficients, Vector penalties);

  // Minus twice the log evidence, less twice the loss, under the first penalties.
  double cost() const { return cost_; }
  // Of the posterior precision of the coefficients.
  const InverseRoot& root() const { return root_; }
  // Takes a step towards the highest evidence, and returns the new penalties. The
  // directions have `shared` more degrees of freedom with which to fit this latent.
  const Vector& Tune(const Basis& basis, double shared);
  // The share of the narrow bumps' degrees of freedom that is in use.
  double Saturation(const Basis& basis) const;

 private:
  Matrix gram_;
  Vector coefficients_;
  Vector penalties_;
  InverseRoot root_;
  double cost_;
};

// The prior of orthonormal directions in whitened inputs. It is uniform over the subspaces of the
// standardised inputs, so it is wary of contrasts between inputs that are nearly collinear.
struct DirectionPrior {
  DirectionPrior() = default;
  // Its density is raised to `power`, where the likelihood is, so that it favours the same spans.
  DirectionPrior(const Whitened& space, const Matrix& directions, double power);

  // The precisions of the whitened inputs, and of the directions: their product is a quadratic
  // bound on minus twice the log prior, tight at the given directions.
  Vector inputs;
  Matrix directions;
  double cost = 0;  // Minus twice the log density, relative to the uniform one.
};

// For moves of the directions out of their span.
class DirectionCurvature {
 public:
  DirectionCurvature() = default;
  // `outside` is the part of the whitened inputs that z does not explain, and `information` holds
  // the weighted rows' information about z. `absorbed` is what the random effects take of it.
  DirectionCurvature(const Matrix& outside, const Matrix& directions, const Matrix& information,
                     const Matrix& absorbed, const DirectionPrior& prior, Context& context);

  Matrix Solve(const Matrix& gradient) const;
  // The variance that the directions' posterior gives to a function of z with these slopes.
  Vector PropagatedVariances(const Matrix& slopes) const;
  // Minus twice the log of the share of all subspaces that the posterior covers.
  double cost() const { return cost_; }
  // The posterior's, summed over the directions.
  double variance() const { return variances_.sum(); }

 private:
  Matrix axes_;  // Of the mean information. The moves along them are taken to be independent.
  std::vector<Matrix> covariances_;
  Vector variances_;  // Of z along each axis, at a typical row.
  double cost_ = 0;
};

// x' diag(w) x for each column w of `weights`, side by side.
Matrix WeightedGrams(const Matrix& x, const Matrix& weights);

// The sum of the rows' k x k matrices.
Matrix TotalInformation(const Matrix& information);

}  // namespace lsgdr::adaptive
