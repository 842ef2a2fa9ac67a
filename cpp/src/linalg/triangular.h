// Work on lower triangular matrices that skips their zeros.
#pragma once

#include "linalg/dense.h"

namespace lsgdr {

Matrix InvertLower(const Matrix& lower);
// lower b.
Matrix MultiplyLower(const Eigen::Ref<const Matrix>& lower, const Eigen::Ref<const Matrix>& b);
// lower' lower.
Matrix InnerGramOfLower(const Matrix& lower);

}  // namespace lsgdr
