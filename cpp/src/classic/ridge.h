// Kernel ridge regression of centred responses, with the kernel matrix cut to the rank that its
// columns at some centres span (the Nystrom form).
#pragma once

#include "classic/rows.h"

namespace lsgdr::classic {

class KernelRidge {
 public:
  // Keeps references to `points` and `weights`.
  KernelRidge(const Matrix& points, const Vector& weights, const Matrix& responses, Matrix centres,
              double sigma, Context& context);

  // The mean outer product of the fitted gradients, summed over the responses.
  Matrix GradientOuterProduct(double epsilon, Context& context) const;

  // For orthonormal responses: the sum of the logarithms of the shares of their variance that
  // generalised cross-validation finds unexplained, each at its best penalty.
  double LogUnexplained(double effective_rows) const;

 private:
  Matrix Kernel(Index first, Index size) const;

  const Matrix& points_;
  const Vector& weights_;
  Matrix centres_;
  double sigma_;
  Cholesky centre_kernel_;
  Matrix covariance_;  // Of the features,
  Matrix cross_;       // and of them with the responses.
};

}  // namespace lsgdr::classic
