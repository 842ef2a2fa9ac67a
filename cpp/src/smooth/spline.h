// Functions of one column that are straight between knots, as sums of shapes.
#pragma once

#include <vector>

#include "linalg/dense.h"

namespace lsgdr {

// The shapes are a constant, the column itself, polynomials in its rank, and a step for each piece.
class Spline {
 public:
  static constexpr Index kPlainShapes = 2;

  // The knots lie at quantiles, more densely in the tails, from the least value to the largest.
  Spline(const Vector& values, const Vector& weights, Index most_pieces);

  const Vector& knots() const { return knots_; }
  Index pieces() const { return knots_.size() - 1; }
  Index polynomials() const { return size() - kPlainShapes - pieces(); }
  Index size() const { return shapes_.cols(); }
  // A row for each knot. All but the constant have mean 0.
  const Matrix& shapes() const { return shapes_; }

  // These go over the rows that it was made from.
  Matrix Gram(const Vector& weights) const;
  Vector Products(const Vector& values) const;
  // The function that has these values at the knots.
  Vector AtRows(const Vector& at_knots) const;
  // Each row's value, shared between its two knots.
  Vector KnotSums(const Vector& values) const;

 private:
  Vector knots_;
  Matrix shapes_;
  std::vector<int> piece_;  // Of each row,
  Vector fraction_;         // and how far along it the row lies.
};

}  // namespace lsgdr
