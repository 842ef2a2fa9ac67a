#include "data/input_warps.h"

#include <algorithm>
#include <cmath>

#include "data/table.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

enum WarpField : char { kColumn, kKnot, kValue };

}  // namespace

InputWarps::InputWarps(const Archive& archive, Index features) {
  if (!archive.Has(kInputWarps)) return;
  table_ = ViewOf(archive.Array(kInputWarps, Archive::kAny, 3));
  for (Index row = 0; row < table_.rows; ++row) {
    const double column = table_(row, kColumn);
    const double before = row > 0 ? table_(row - 1, kColumn) : -1;
    const bool continued = row + 1 < table_.rows && table_(row + 1, kColumn) == column;
    Require<FormatError>(
        column == std::floor(column) && column >= std::max(before, 0.0) &&
            column < static_cast<double>(features) &&
            (continued ? table_(row + 1, kKnot) > table_(row, kKnot) &&
                             std::isfinite(SlopeFrom(row)) && SlopeFrom(row) >= 0
                       : before == column),
        "The model's input warps must be increasing functions of ascending columns of x.");
  }
}

Index InputWarps::Piece(Index column, double x) const {
  if (empty()) return -1;
  const double* columns = table_.data;
  const auto [begin, end] =
      std::equal_range(columns, columns + table_.rows, static_cast<double>(column));
  if (begin == end) return -1;
  Index piece = begin - columns;
  while (piece + 2 < end - columns && x >= table_(piece + 1, kKnot)) ++piece;
  return piece;
}

double InputWarps::SlopeFrom(Index piece) const {
  return (table_(piece + 1, kValue) - table_(piece, kValue)) /
         (table_(piece + 1, kKnot) - table_(piece, kKnot));
}

double InputWarps::Value(Index column, double x) const {
  const Index piece = Piece(column, x);
  return piece < 0 ? x : table_(piece, kValue) + SlopeFrom(piece) * (x - table_(piece, kKnot));
}

double InputWarps::Slope(Index column, double x) const {
  const Index piece = Piece(column, x);
  return piece < 0 ? 1 : SlopeFrom(piece);
}

void InputWarps::Apply(const Indices& columns, Matrix& x) const {
  for (Index j = 0; j < x.cols(); ++j) {
    if (Piece(columns[j], 0) < 0) continue;
    for (double& value : x.col(j)) value = Value(columns[j], value);
  }
}

void InputWarps::Correct(const Table& x, Index first, ConstMatrixView map, MatrixView out) const {
  for (Index row = 0; row < table_.rows; ++row) {
    if (row > 0 && table_(row, kColumn) == table_(row - 1, kColumn)) continue;
    const auto column = static_cast<Index>(table_(row, kColumn));
    for (Index i = 0; i < out.rows; ++i) {
      const double value = CellOf(x, first + i, column);
      const double shift = Value(column, value) - value;
      Require(std::isfinite(shift), "Row ", first + i,
              " of X is so large that its warp overflows.");
      for (Index c = 0; c < out.cols; ++c) out(i, c) += shift * map(c, column);
    }
  }
}

}  // namespace lsgdr
