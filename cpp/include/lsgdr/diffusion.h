// Gradient-based diffusion maps (Wu, Guinney, Maggioni and Mukherjee 2007): coordinates from a
// random walk on all rows, which is slow to cross the contours of the function learned from the
// labelled ones.
#pragma once

#include <cstdint>
#include <memory>

#include "lsgdr/gradient_learning.h"

namespace lsgdr {

// How the change of the function between two rows is estimated from the gradients.
enum class Difference : char {
  kSymmetric,  // By the mean of the two gradients, which is exact for a quadratic function.
  kOneSided,   // By each in turn. The squares of the two estimates are averaged.
  kNone,       // Not at all: a plain diffusion map, which ignores y.
};

struct DiffusionOptions {
  Index components = 2;
  Difference difference = Difference::kSymmetric;
  // The rows that each row links to. kAuto takes all of up to 1,000 rows, or else 64.
  Index neighbours = kAuto;
  // Widen the affinity at rows that it would cut off, which would each take a coordinate.
  bool adaptive = true;
  // How the gradient is learned. Its `standardise` and `seed` apply to the whole map.
  GradientLearningOptions gradient;
};

namespace diffusion {
class Extension;
}

class LSGDR_EXPORT DiffusionModel : public Model {
 public:
  explicit DiffusionModel(const Model& model);

  Index dimension() const { return eigenvalues_.rows; }
  // Of the walk, decreasing and without the leading 1.
  ConstMatrixView eigenvalues() const { return eigenvalues_; }
  // The coordinates of the fitted rows of positive weight, in their order.
  ConstMatrixView embedding() const { return embedding_; }

  // The coordinates of any rows: x.rows() x dimension(). It runs on the calling thread.
  void Transform(const Table& x, MatrixView out) const;

 private:
  ConstMatrixView eigenvalues_;
  ConstMatrixView embedding_;
  std::shared_ptr<const diffusion::Extension> extension_;
};

// A row is unlabelled if its y is all NaN or, for classes, the code -1. The rows must be in memory
// or in chunks.
LSGDR_EXPORT DiffusionModel Fit(const Data& data, const DiffusionOptions& options,
                                const Execution& execution = {});

}  // namespace lsgdr
