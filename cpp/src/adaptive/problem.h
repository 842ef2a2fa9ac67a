// The sample as every step of the search sees it.
#pragma once

#include <cstdint>

#include "adaptive/fences.h"
#include "data/sample.h"
#include "lsgdr/adaptive.h"
#include "statistics/weighted.h"
#include "target/target_type.h"

namespace lsgdr::adaptive {

// x is the sample's after fences.Apply, and the weights sum to the effective number of rows.
struct Problem : Rows {
  // `searched` counts the inputs that the sample's were screened from.
  Problem(const Sample& sample, const AdaptiveOptions& options, Index searched, Context& context);

  Index inputs() const { return x.cols(); }
  double rows() const { return weights.sum(); }

  Fences fences;
  Index set_aside = 0;  // The number of rows outside the fences.
  const TargetType& target;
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

}  // namespace lsgdr::adaptive
