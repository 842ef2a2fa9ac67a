// The sample as every step of the search sees it.
#pragma once

#include <cstdint>

#include "adaptive/bulk.h"
#include "data/sample.h"
#include "lsgdr/adaptive.h"

namespace lsgdr::adaptive {

struct Problem {
  // `searched` counts the inputs that the sample's were screened from.
  Problem(const Sample& sample, const AdaptiveOptions& options, Index searched, Context& context);

  Index inputs() const { return x.cols(); }
  double rows() const { return weights.sum(); }

  Bulk bulk;
  Matrix x;  // The sample's, after bulk.Apply.
  const Matrix& y;
  Index classes;
  Vector weights;  // They sum to the effective number of rows.
  Matrix covariance;
  Matrix responses;  // Functions of y, with mean 0 and unit covariance.
  Indices centres;   // The rows that carry the kernels of the first look.
  const AdaptiveOptions& options;
  Index searched;
  Context& context;
};

// Some of the inputs, whitened. Collinear ones give fewer columns than there are inputs.
struct Whitened {
  Whitened(const Problem& problem, const Indices& inputs);

  Index rank() const { return x.cols(); }
  // Orthonormal columns here whose projections are nearest to those on `directions`.
  Matrix Locate(const Problem& problem, const Matrix& directions) const;

  Matrix map;  // x = problem.x map. The other inputs' rows are zero.
  Matrix x;
};

// a' diag(weights) a, for weights that are not negative.
Matrix WeightedGram(const Eigen::Ref<const Matrix>& a, const Vector& weights);
// a' diag(weights) b.
Matrix WeightedProduct(const Operand& a, const Vector& weights, const Eigen::Ref<const Matrix>& b);
// Subtracts each column's weighted mean.
Matrix Centred(Matrix columns, const Vector& weights);
// Combinations of the columns with mean 0 and unit covariance, the largest first. Those whose
// variance is below `tolerance` times the largest are left out.
Matrix Decorrelated(Matrix columns, const Vector& weights, double tolerance);

}  // namespace lsgdr::adaptive
