// One term of a predictor: a constant, a linear function and a sum of kernels, all in the term's
// own coordinates.
#pragma once

#include "archive/archive.h"
#include "predictor/kernel.h"

namespace lsgdr::predictor {

// Some of the standardised inputs, or else directions among them.
struct Coordinates {
  Indices inputs;
  Matrix directions;  // One a row.

  Index count() const { return static_cast<Index>(inputs.size()) + directions.rows(); }
  // For observations in rows.
  Matrix Of(const Matrix& x) const;
};

// Here observations are columns, so that each one's work is contiguous and independent of its
// neighbours.
class Term {
 public:
  // Of the methods that allocate nothing.
  static constexpr Index kMostColumns = 16;

  // `centres` has a row each, in warped coordinates. With `widths`, distances are axial.
  Term(Coordinates coordinates, Matrix warps, const Amplitudes& amplitudes, const Matrix& centres,
       Vector widths = {});
  // A term with no kernels.
  static Term Linear(Matrix directions, Matrix weights);
  static Term Read(const Archive& archive, Index inputs, Index outputs);
  Archive ToArchive() const;

  const Coordinates& coordinates() const { return coordinates_; }
  Index centres() const { return centres_.rows(); }
  // With the first `count` centres only, and no weights.
  Term Leading(Index count) const;
  // Multiplies the term's values.
  void Scale(double factor);

  // The number of the constant and linear features, which come before the kernels.
  Index plain_features() const;
  Index features() const { return plain_features() + centres(); }
  // features() x x.cols().
  Matrix Features(const Operand& x) const;
  Matrix KernelOfCentres() const;
  // x.cols() x outputs.
  Matrix Values(const Operand& x) const;
  // Of one output, with the shape of x.
  Matrix Gradients(const Operand& x, Index output) const;

  // The workspace that the next two need for each column of x. They allocate nothing.
  Index workspace() const { return 2 * coordinates_.count() + 2; }
  void AddValues(ConstMatrixView x, double* workspace, MatrixView out) const;
  void Kernels(ConstMatrixView x, double* workspace, Output out) const;

  Matrix weights;  // features() x outputs.
  // Empty, or for a term with one output that was fitted to gradients: the weights of each
  // kernel's derivatives by its centre, centres x coordinates.
  Matrix tilts;

 private:
  auto Centres() const { return centres_.leftCols(coordinates_.count()); }
  void Place(ConstMatrixView x, Output z, Output points) const;
  void Distances(Index first_centre, ConstMatrixView points, Output out) const;
  Matrix KernelGradients(const Matrix& points, Index output) const;
  void AddTilts(ConstMatrixView points, MatrixView out) const;

  Coordinates coordinates_;
  Matrix warps_;
  Amplitudes amplitudes_;
  Vector widths_;
  // Rows [c, -|c|^2 / 2, -1 / 2]. The product with a point [u, 1, |u|^2] is -1/2 of their squared
  // distance.
  Matrix centres_;
};

}  // namespace lsgdr::predictor
