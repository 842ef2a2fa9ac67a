// From log odds to chances.
#pragma once

#include "linalg/dense.h"

namespace lsgdr {

// Each row's softmax. No chance is below exp(-300) times the largest.
inline Matrix Softmax(Matrix logits) {
  Vector largest = logits.col(0);
  for (const auto column : logits.colwise()) largest = largest.cwiseMax(column);
  logits.colwise() -= largest;
  ExpInPlace(logits);
  Vector total = Vector::Zero(logits.rows());
  for (const auto column : logits.colwise()) total += column;
  total = total.cwiseInverse();
  logits.array().colwise() *= total.array();
  return logits;
}

}  // namespace lsgdr
