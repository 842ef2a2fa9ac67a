// An approximate inverse of the objective's Hessian.
//
// The Hessian is near a Kronecker product of a matrix over the kernel features and one over the
// axes. The axes are principal, so the latter is taken to be diagonal. The former is kept whole for
// the leading features, and diagonal for the rest, where the penalty is most of it.
#pragma once

#include "gradient_learning/objective.h"

namespace lsgdr::gradient_learning {

class Preconditioner {
 public:
  Preconditioner(const Objective& objective, const Objective::Point& point);

  Matrix Solve(const Matrix& residual) const;

 private:
  // The leading features' eigenvectors, under the rows' weights for the function and the gradient.
  Matrix value_axes_;
  Matrix gradient_axes_;
  Matrix inverse_diagonal_;
};

}  // namespace lsgdr::gradient_learning
