#include "data/bends.h"

#include <algorithm>
#include <array>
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

// The knots that start the pieces of some values. The searches go in step and without branches, so
// that the processor overlaps them.
template <std::size_t Count>
std::array<Index, Count> PiecesOf(ConstMatrixView table, Index first, Index end,
                                  const std::array<double, Count>& values) {
  const double* knots = &table(0, 1);
  std::array<Index, Count> pieces;
  pieces.fill(first);
  for (Index left = end - 1 - first; left > 1; left -= left / 2) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count; ++i)
      pieces[i] += left / 2 & -static_cast<Index>(knots[pieces[i] + left / 2] <= values[i]);
  }
  return pieces;
}

}  // namespace

void Bends::Add(const Table& x, Index first, MatrixView out) const {
  constexpr Index kRowsInStep = 8;
  const auto* plain = std::get_if<ConstMatrixView>(&x.storage());
  const ConstMatrixView table = table_;  // A copy, since the stores could alias the original.
  ForEachColumn([&](Index column, Index begin, Index end) {
    for (Index top = 0; top < out.rows; top += kRowsInStep) {
      const Index count = std::min(kRowsInStep, out.rows - top);
      std::array<double, kRowsInStep> values{};
      for (Index i = 0, row = first + top; i < count; ++i, ++row)
        values[i] = plain ? (*plain)(row, column) : CellOf(x, row, column);
      const auto pieces = PiecesOf(table, begin, end, values);
      for (Index i = 0; i < count; ++i) {
        const Index p = pieces[i];
        const double along =
            std::clamp((values[i] - table(p, 1)) / (table(p + 1, 1) - table(p, 1)), 0.0, 1.0);
        for (Index a = 0; a < out.cols; ++a)
          out(top + i, a) +=
              (1 - along) * table(p, kFirstValue + a) + along * table(p + 1, kFirstValue + a);
      }
    }
  });
}

void Bends::AddSlopes(const Table& x, Index row, MatrixView out) const {
  ForEachColumn([&](Index column, Index begin, Index end) {
    const double value = CellOf(x, row, column);
    if (value < table_(begin, 1) || value > table_(end - 1, 1)) return;
    const Index p = PiecesOf<1>(table_, begin, end, {value})[0];
    for (Index a = 0; a < out.rows; ++a) {
      out(a, column) += (table_(p + 1, kFirstValue + a) - table_(p, kFirstValue + a)) /
                        (table_(p + 1, 1) - table_(p, 1));
    }
  });
}

}  // namespace lsgdr
