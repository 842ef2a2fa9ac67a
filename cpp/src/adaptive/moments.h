// What the first two moments of x show about some responses. They need no search, so they find
// signals that are too weak or too spread out for a kernel.
#pragma once

#include "adaptive/problem.h"

namespace lsgdr::adaptive {

// For whitened x, a matrix whose leading eigenvectors move the means of the responses, linearly or
// quadratically. The responses have mean 0 and unit covariance.
Matrix MomentMatrix(const Matrix& x, const Matrix& responses, const Vector& weights);

// Standardised values, with the far ones pulled in.
Vector PulledIn(const Vector& values);

// Two orthonormal columns for each input, from it and its square, with far values pulled in.
// What the covariates explain is taken out, and their rows are multiplied by the roots of the
// weights.
Matrix MarginalFeatures(const Matrix& x, const Vector& weights, const Covariates& covariates);

// For each input, the chi-squared statistic of the combination of responses that it predicts best,
// given the `products` of its marginal features with the responses.
Vector MarginalStatistics(const Matrix& products);

// The same for all of the problem's inputs.
Vector MarginalStatistics(const Problem& problem, const Matrix& responses);

// Whitened x and the responses, less what groups and covariates explain, and then whitened again.
struct WithinGroups {
  WithinGroups(const Problem& problem, const Matrix& whitened);

  // Without either, or if they explain all of x or y.
  bool empty() const { return x.cols() == 0 || responses.cols() == 0; }

  Matrix map;  // From the whitened inputs to x.
  Matrix x;
  Matrix responses;
};

}  // namespace lsgdr::adaptive
