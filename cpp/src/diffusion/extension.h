// The coordinates of any row: the mean of the eigenvectors after one step of the walk (Nystrom).
#pragma once

#include <optional>

#include "data/frame.h"
#include "diffusion/affinity.h"

namespace lsgdr::diffusion {

// What the walk left at each site.
struct Walk {
  Vector widenings;
  Vector arrivals;
  Matrix eigenvectors;  // dimension x sites.

  // dimension x linking rows.
  Matrix Coordinates(const Links& links, const Affinity& affinity) const;
};

class Extension {
 public:
  // Throws FormatError unless the model's arrays fit together.
  explicit Extension(const Archive& model);

  void Transform(const Table& x, MatrixView out) const;

 private:
  Frame frame_;
  std::optional<GradientLearningModel> learner_;
  Sites sites_;
  NeighbourIndex index_;
  Index links_;
  Difference difference_;
  Affinity affinity_;
  Walk walk_;
};

}  // namespace lsgdr::diffusion
