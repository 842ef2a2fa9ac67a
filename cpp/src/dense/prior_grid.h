// The priors on the coefficients of the principal components, among which the evidence chooses.
//
// The coefficient on a component of variance s has a normal prior whose variance, over the noise's,
// is t (s / (s + c))^p. Plain ridge has p = 1 and a large c, and a cut-off has p = 2 and a small
// one. Components of nearly equal variance form a band, and are shrunk alike.
#pragma once

#include <vector>

#include "linalg/dense.h"

namespace lsgdr::dense {

class PriorGrid {
 public:
  // For components with these decreasing variances.
  explicit PriorGrid(const Vector& variances);

  Index bands() const { return sizes_.size(); }
  // The first component of each band, and then their number.
  const Indices& starts() const { return starts_; }
  // From a value for each band to one for each component.
  Vector Spread(const Vector& values) const;

  struct Average {
    Vector lost;   // The share of a least-squares coefficient that is shrunk away, in each band.
    double noise;  // Its variance.
    double cost;   // Minus twice the log evidence, up to a constant.
  };
  // Over the grid of t, c and p, for a response with these products with the components, this sum
  // of squares and these degrees of freedom.
  Average Infer(const Vector& products, double total, double freedom) const;

  // Values of `lost` with a large c and this p, whose degrees of freedom about double.
  std::vector<Vector> Ladder(int power) const;

 private:
  void Lay();

  Indices starts_;
  Vector sizes_;
  Vector variances_;  // Of each band, over the largest.
  Matrix lost_;       // A row for each point of the grid.
  Vector charges_;    // Its log determinant, and minus twice its log prior.
};

}  // namespace lsgdr::dense
