// One input's warp while it is learned: the logarithms of its slopes between knots.
#pragma once

#include "linalg/dense.h"

namespace lsgdr::reduction {

class WarpCurve {
 public:
  // With knots at quantiles of the values whose weights are positive.
  WarpCurve(const Vector& values, const Vector& weights);

  // The number of coordinates, whose prior is white. It is 0 if the values cannot be bent.
  Index size() const { return shapes_.cols(); }
  const Vector& knots() const { return knots_; }

  // The warp at the knots and at the rows, scaled so that the rows have mean 0 and variance 1.
  Vector AtKnots(const Vector& coordinates) const;
  Vector AtRows(const Vector& coordinates) const;
  // The derivatives of the latter by the coordinates.
  Matrix Derivatives(const Vector& coordinates) const;

 private:
  Vector Slopes(const Vector& coordinates) const;

  Vector knots_;
  Vector shares_;   // Of the rows.
  Matrix ramps_;    // How much of each piece lies below each row, centred.
  Vector centres_;  // What was taken off them.
  Matrix shapes_;   // From the coordinates to the logarithms of the slopes.
};

}  // namespace lsgdr::reduction
