// Kernel ridge regression of numbers, with more kernels than a link has. It stands in for the link
// where that cannot say how far each input or direction moves y.
#pragma once

#include <memory>
#include <vector>

#include "adaptive/smoother.h"

namespace lsgdr::adaptive {

class Surrogate {
 public:
  // On the points x times `loadings`, with `kernels` times as many as the options allow a link.
  Surrogate(const Problem& problem, const Matrix& loadings, Index kernels);
  Surrogate(const Surrogate&) = delete;
  Surrogate& operator=(const Surrogate&) = delete;
  ~Surrogate() = default;

  // For one target: the share of its variance that is left, by cross-validation.
  double error() const;
  // Of the mean outer product of that target's gradients in the points.
  Spectrum Slopes() const;
  // ShuffleImportances, for these sets of columns.
  Vector Importances(const std::vector<Indices>& inputs, Index pairs) const;

 private:
  Problem plain_;
  Matrix loadings_;
  Matrix points_;
  std::unique_ptr<Smoother> smoother_;
};

}  // namespace lsgdr::adaptive
