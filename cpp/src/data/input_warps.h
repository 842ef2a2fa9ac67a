// Increasing functions of single columns of x, which are straight between knots and beyond them.
#pragma once

#include "archive/archive.h"
#include "linalg/dense.h"
#include "lsgdr/data.h"

namespace lsgdr {

// The entry of a model or a plan that holds them: a row of column, knot and value for each knot,
// in ascending order.
inline constexpr const char* kInputWarps = "input_warps";

// A view of that entry. Once made, it allocates nothing.
class InputWarps {
 public:
  InputWarps() = default;
  // Empty if the archive has none. Throws FormatError unless they suit that many columns.
  InputWarps(const Archive& archive, Index features);
  // Of a table that was checked before.
  explicit InputWarps(ConstMatrixView table) : table_(table) {}

  bool empty() const { return table_.rows == 0; }
  ConstMatrixView table() const { return table_; }

  // A column without a warp keeps its value.
  double Value(Index column, double x) const;
  double Slope(Index column, double x) const;
  // x holds these columns.
  void Apply(const Indices& columns, Matrix& x) const;
  // Turns what ProjectRows wrote into the projections of the warped rows.
  void Correct(const Table& x, Index first, ConstMatrixView map, MatrixView out) const;

 private:
  // The row of the knot that starts x's piece, or -1.
  Index Piece(Index column, double x) const;
  double SlopeFrom(Index piece) const;

  ConstMatrixView table_;
};

}  // namespace lsgdr
