#include "data/bends.h"

#include <algorithm>
#include <cmath>

#include "data/table.h"
#include "runtime/require.h"

namespace lsgdr {

Bends::Bends(const Archive& archive, Index columns, Index indices) {
  if (!archive.Has(kBends)) return;
  table_ = ViewOf(archive.Array(kBends, Archive::kAny, kFirstValue + indices));
  for (Index row = 0; row < table_.rows; ++row) {
    const double column = table_(row, 0);
    const double before = row > 0 ? table_(row - 1, 0) : -1;
    const bool continued = row + 1 < table_.rows && table_(row + 1, 0) == column;
    Require<FormatError>(column == std::floor(column) && column >= std::max(before, 0.0) &&
                             column < static_cast<double>(columns) &&
                             (continued ? table_(row + 1, 1) > table_(row, 1) : before == column),
                         "The model's curves must have ascending knots in ascending columns of x.");
  }
}

template <typename Visit>
void Bends::ForEachColumn(const Visit& visit) const {
  const double* columns = table_.data;
  for (Index first = 0, end = 0; first < table_.rows; first = end) {
    end = std::upper_bound(columns + first, columns + table_.rows, columns[first]) - columns;
    visit(static_cast<Index>(columns[first]), first, end);
  }
}

namespace {

// The knot that starts the value's piece.
Index PieceOf(ConstMatrixView table, Index first, Index end, double value) {
  const double* knots = &table(0, 1);
  return std::upper_bound(knots + first + 1, knots + end - 1, value) - knots - 1;
}

}  // namespace

void Bends::Add(const Table& x, Index first, MatrixView out) const {
  ForEachColumn([&](Index column, Index begin, Index end) {
    for (Index i = 0; i < out.rows; ++i) {
      const double value = CellOf(x, first + i, column);
      const Index p = PieceOf(table_, begin, end, value);
      const double along =
          std::clamp((value - table_(p, 1)) / (table_(p + 1, 1) - table_(p, 1)), 0.0, 1.0);
      for (Index a = 0; a < out.cols; ++a)
        out(i, a) +=
            (1 - along) * table_(p, kFirstValue + a) + along * table_(p + 1, kFirstValue + a);
    }
  });
}

void Bends::AddSlopes(const Table& x, Index row, MatrixView out) const {
  ForEachColumn([&](Index column, Index begin, Index end) {
    const double value = CellOf(x, row, column);
    if (value < table_(begin, 1) || value > table_(end - 1, 1)) return;
    const Index p = PieceOf(table_, begin, end, value);
    for (Index a = 0; a < out.rows; ++a) {
      out(a, column) += (table_(p + 1, kFirstValue + a) - table_(p, kFirstValue + a)) /
                        (table_(p + 1, 1) - table_(p, 1));
    }
  });
}

}  // namespace lsgdr
