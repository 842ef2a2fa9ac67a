// The affinity of two rows: exp(-squared distance / distance width - squared change / change
// width).
#pragma once

#include <optional>

#include "archive/archive.h"
#include "lsgdr/diffusion.h"
#include "neighbours/neighbours.h"

namespace lsgdr::diffusion {

// Rows as columns, with the gradients of the standardised outputs, one output below another.
struct Sites {
  Matrix points;
  Matrix gradients;
};

Sites MakeSites(Matrix points, const std::optional<GradientLearningModel>& learner,
                Context& context);

// From each of some rows to its nearest sites.
struct Links {
  Links(const Sites& from, const Sites& to, const NeighbourIndex& index, Index count,
        Difference difference, Context& context);

  Neighbours near;
  Matrix squared_changes;  // Of the learned functions along each link.
};

class Affinity {
 public:
  // Measures the widths on links from the sites to themselves.
  Affinity(const Links& links, bool adaptive);
  explicit Affinity(const Archive& model);
  void Write(Archive& model) const;

  // The factor, at least 1, by which each linking row widens the affinity.
  Vector Widenings(const Links& links) const;
  // Minus the logarithm of each link's affinity. The wider of its two ends' widenings applies.
  Matrix Exponents(const Links& links, const Vector& from, const Vector& to) const;

 private:
  Matrix PlainExponents(const Links& links) const;

  double distance_width_ = 0;
  double change_width_ = 0;  // 0 leaves the changes out.
  bool adaptive_;
};

}  // namespace lsgdr::diffusion
