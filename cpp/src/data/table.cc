#include "data/table.h"

#include <algorithm>
#include <cmath>

#include "runtime/require.h"

namespace lsgdr {
namespace {

template <typename T>
void GatherFrom(View<const T> x, const Indices& rows, const Indices& columns, Matrix& out) {
  for (Index j = 0; j < out.cols(); ++j) {
    for (Index i = 0; i < out.rows(); ++i) out(i, j) = x(rows[i], columns[j]);
  }
}

void GatherFrom(SparseView x, const Indices& rows, const Indices& columns, Matrix& out) {
  out.setZero();
  for (Index i = 0; i < out.rows(); ++i) {
    for (Index at = x.row_starts[rows[i]]; at < x.row_starts[rows[i] + 1]; ++at) {
      const auto found = std::lower_bound(columns.begin(), columns.end(), x.columns[at]);
      if (found != columns.end() && *found == x.columns[at]) {
        out(i, found - columns.begin()) += x.values[at];
      }
    }
  }
}

template <typename T, typename Visit>
void VisitRow(View<const T> x, Index row, Visit visit) {
  for (Index j = 0; j < x.cols; ++j) visit(j, x(row, j));
}

template <typename Visit>
void VisitRow(SparseView x, Index row, Visit visit) {
  for (Index at = x.row_starts[row]; at < x.row_starts[row + 1]; ++at) {
    visit(x.columns[at], x.values[at]);
  }
}

template <typename T>
double Cell(View<const T> x, Index row, Index column) {
  return x(row, column);
}

double Cell(SparseView x, Index row, Index column) {
  double sum = 0;
  VisitRow(x, row, [&](Index at, double value) { sum += at == column ? value : 0; });
  return sum;
}

}  // namespace

Table::Table(SparseView sparse) : storage_(sparse), rows_(sparse.rows), cols_(sparse.cols) {
  for (Index i = 0; i < rows_; ++i) {
    Require(sparse.row_starts[i] >= 0 && sparse.row_starts[i] <= sparse.row_starts[i + 1], "Row ",
            i, " of sparse X starts at ", sparse.row_starts[i],
            ", but offsets must not be negative or decrease.");
    VisitRow(sparse, i, [&](Index column, double /*value*/) {
      Require(column >= 0 && column < cols_, "Row ", i, " of sparse X has an entry in column ",
              column, ", but X has ", cols_, " columns.");
    });
  }
}

void Gather(const Table& x, const Indices& rows, const Indices& columns, Matrix& out) {
  out.resize(static_cast<Index>(rows.size()), static_cast<Index>(columns.size()));
  std::visit([&](auto view) { GatherFrom(view, rows, columns, out); }, x.storage());
}

double CellOf(const Table& x, Index row, Index column) {
  return std::visit([&](auto view) { return Cell(view, row, column); }, x.storage());
}

void RequireFiniteRow(const Table& x, Index row, const char* name, Index shown_row) {
  const auto check = [&](Index column, double value) {
    if (std::isfinite(value)) return;
    const std::string message =
        Join(name, " contains ", std::isnan(value) ? "NaN" : "infinity", " in row ", shown_row,
             ", column ", column, ", but all values must be finite.");
    if (std::string_view(name) == "X") throw InvalidCell(message, shown_row, column, value);
    throw InvalidArgument(message);
  };
  std::visit([&](auto view) { VisitRow(view, row, check); }, x.storage());
}

}  // namespace lsgdr
