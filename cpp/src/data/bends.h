// What curved indices add to their linear part: a function of each of some columns of x, which is
// straight between knots and level beyond them.
#pragma once

#include "archive/archive.h"
#include "lsgdr/matrix.h"

namespace lsgdr {

// The entry that holds them: a row of column, knot and each index's value, in ascending order.
inline constexpr const char* kBends = "bends";

// A view of that entry. Once made, it allocates nothing.
class Bends {
 public:
  static constexpr Index kFirstValue = 2;

  Bends() = default;
  // Empty if the archive has none. Throws FormatError unless they suit these counts.
  Bends(const Archive& archive, Index columns, Index indices);
  // Of a table that was checked before.
  explicit Bends(ConstMatrixView table) : table_(table) {}

  ConstMatrixView table() const { return table_; }
  // Adds to each row of `out` the bends of the rows of x from `first` on.
  void Add(const Table& x, Index first, MatrixView out) const;
  // Adds each index's derivative by each column, for one row: indices x columns.
  void AddSlopes(const Table& x, Index row, MatrixView out) const;

 private:
  // Calls visit(column, its first knot, the end of its knots).
  template <typename Visit>
  void ForEachColumn(const Visit& visit) const;

  ConstMatrixView table_;
};

}  // namespace lsgdr
