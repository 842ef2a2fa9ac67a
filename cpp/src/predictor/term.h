// One term of a predictor: a constant, a linear function and a sum of kernels, all in the term's
// own coordinates.
#pragma once

#include "archive/archive.h"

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
  // Of AddValues.
  static constexpr Index kMostColumns = 16;

  // `centres` has a row each, in warped coordinates.
  Term(Coordinates coordinates, Matrix warps, const Eigen::Vector3d& amplitudes,
       const Matrix& centres);
  static Term Read(const Archive& archive, Index inputs, Index outputs);
  Archive ToArchive() const;

  // The number of the constant and linear features, which come before the kernels.
  Index plain_features() const;
  Index features() const { return plain_features() + centres_.rows(); }
  // features() x x.cols().
  Matrix Features(const Operand& x) const;
  Matrix KernelOfCentres() const;

  // The workspace that AddValues needs for each column of x.
  Index workspace() const { return 2 * coordinates_.count() + 2; }
  // Adds Features(x)' weights to `out`, allocating nothing.
  void AddValues(ConstMatrixView x, double* workspace, MatrixView out) const;

  Matrix weights;  // features() x outputs.

 private:
  void Place(ConstMatrixView x, Output z, Output points) const;
  void Kernel(Index first_centre, ConstMatrixView points, Output distances, Output out) const;

  Coordinates coordinates_;
  Matrix warps_;
  Eigen::Vector3d amplitudes_;
  // Rows [-2 c, |c|^2, 1], whose product with a point [u, 1, |u|^2] is their squared distance.
  Matrix centres_;
};

}  // namespace lsgdr::predictor
