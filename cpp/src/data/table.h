// Reading a Table, whatever its storage.
#pragma once

#include "linalg/dense.h"
#include "lsgdr/matrix.h"

namespace lsgdr {

// out(i, j) = x(rows[i], columns[j]). The columns ascend.
void Gather(const Table& x, const Indices& rows, const Indices& columns, Matrix& out);

double CellOf(const Table& x, Index row, Index column);

// Throws if the row holds NaN or infinity, calling it row `shown_row` of `name`.
void RequireFiniteRow(const Table& x, Index row, const char* name, Index shown_row);

}  // namespace lsgdr
