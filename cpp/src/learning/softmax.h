// Between log odds and chances.
#pragma once

#include "kernels/kernels.h"
#include "linalg/dense.h"

namespace lsgdr {

// Each row's softmax. No chance is below exp(-300) times the largest.
inline Matrix Softmax(Matrix logits) {
  kernels::Active().softmax_rows(logits.rows(), logits.cols(), logits.data());
  return logits;
}

// Of positive numbers that are neither subnormal nor infinite.
inline Vector Logarithms(Vector values) {
  kernels::Active().logarithm(
      {values.size(), 1, values.data(), 0, 1, nullptr, nullptr, values.data(), 0});
  return values;
}

}  // namespace lsgdr
