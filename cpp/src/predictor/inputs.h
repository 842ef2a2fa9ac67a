// From the caller's rows to a predictor's standardised inputs: some columns of x and, if x was too
// wide to hold, then some products with all of it.
#pragma once

#include "archive/archive.h"
#include "data/input_warps.h"
#include "lsgdr/matrix.h"

namespace lsgdr::predictor {

class Inputs {
 public:
  // The archive that holds the `warps` must outlive this.
  Inputs(const Archive& part, Index features, InputWarps warps = {});

  Index count() const { return mean_.size(); }
  // Writes a column for each row of x from `first` on. It allocates nothing, and throws if one of
  // those rows is not finite.
  void Read(const Table& x, Index first, Eigen::Map<Matrix>& out) const;
  // From gradients by the inputs to gradients by all columns of the warped x. Each is a column.
  Matrix ToFeatures(const Matrix& gradients) const;
  // The slope of a column's warp at a row of x.
  double Slope(const Table& x, Index row, Index column) const;

 private:
  void Project(const Table& x, Index first, Eigen::Map<Matrix>& out) const;

  Index features_;
  InputWarps warps_;
  Indices columns_;
  Matrix projection_;
  Vector origin_;          // Of x, for the projection.
  Vector sparse_offsets_;  // The products of a row of zeros.
  Vector mean_;
  Vector inverse_scale_;
};

}  // namespace lsgdr::predictor
