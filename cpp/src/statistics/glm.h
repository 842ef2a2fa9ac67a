// Generalised linear models and Cox's model, with the errors that a paper would report.
#pragma once

#include <functional>

#include "linalg/dense.h"

namespace lsgdr {

// The likelihood of one response, given each row's linear predictor.
struct Glm {
  struct Expansion {
    double loss = 0;   // Minus the weighted log-likelihood.
    Vector residuals;  // Each row's derivative of its log-likelihood by its predictor,
    Vector variances;  // and that derivative's variance under the model.
    Matrix scores;     // Each weighted row's part in the derivatives by the coefficients.
    Matrix information;
  };

  // What a coefficient stands for: "difference", or the logarithm of an "odds ratio", a
  // "rate ratio" or a "hazard ratio".
  const char* effect;
  std::function<Expansion(const Matrix& design, const Vector& predictors, const Vector& weights)>
      expand;
  Index response = 0;   // The column of y, or the class.
  bool linear = false;  // Whether the link is the identity, and the noise has an unknown variance.
};

// For rows that are independent given their predictors.
Glm::Expansion ExpandRows(double loss, Vector residuals, Vector variances, const Matrix& design,
                          const Vector& weights);

Glm GaussianGlm(Vector y, Index response);
// y holds 0 and 1.
Glm LogisticGlm(Vector y, Index response);
// By the partial likelihood, with Breslow's rule for ties.
Glm CoxGlm(const Vector& times, Vector events);

// Each figure is the more cautious of the model's own and the sandwich's, which needs no true model
// but is too small by chance where a few rows hold the information.
class GlmFit {
 public:
  // The design has a constant, and columns of about unit variance. Their coefficients have Gaussian
  // priors with precisions `ridges`. `groups` is as in statistics/groups.h.
  GlmFit(const Glm& glm, const Matrix& design, const Vector& ridges, const Vector& weights,
         const Indices& groups);

  const Vector& coefficients() const { return coefficients_; }
  const Vector& residuals() const { return residuals_; }
  // Half the width of a coefficient's 95% interval.
  double Margin(Index column) const;
  // Of Wald's test that the coefficients of these columns, which have this rank, are zero. The
  // model's variances are taken to be `inflation` times too small.
  double PValue(const Indices& columns, Index rank, double inflation = 1) const;

 private:
  Vector coefficients_;
  Vector residuals_;
  Matrix modelled_;  // The two covariances.
  Matrix sandwich_;
  double freedom_;
};

}  // namespace lsgdr
