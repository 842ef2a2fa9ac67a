// Views of the caller's memory. They own nothing, so the memory must outlive them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <variant>

#include "lsgdr/export.h"

namespace lsgdr {

using Index = std::ptrdiff_t;

// A dense matrix. Strides count elements and may be negative or zero.
template <typename T>
struct View {
  T* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;

  T& operator()(Index row, Index col = 0) const {
    return data[row * row_stride + col * col_stride];
  }
  View Rows(Index first, Index count) const {
    return {data + first * row_stride, count, cols, row_stride, col_stride};
  }
  template <typename U = T, typename = std::enable_if_t<!std::is_const_v<U>>>
  operator View<const U>() const {
    return {data, rows, cols, row_stride, col_stride};
  }
};

using MatrixView = View<double>;
using ConstMatrixView = View<const double>;

template <typename T>
View<T> RowMajor(T* data, Index rows, Index cols) {
  return {data, rows, cols, cols, 1};
}

template <typename T>
View<T> ColumnMajor(T* data, Index rows, Index cols = 1) {
  return {data, rows, cols, 1, rows};
}

// Compressed sparse rows. Repeated entries add up.
struct SparseView {
  const double* values = nullptr;
  const std::int32_t* columns = nullptr;
  const std::int64_t* row_starts = nullptr;  // rows + 1 offsets into values and columns.
  Index rows = 0;
  Index cols = 0;
};

// The inputs x, one observation a row: dense in double or float, or sparse.
class LSGDR_EXPORT Table {
 public:
  using Storage = std::variant<View<const double>, View<const float>, SparseView>;

  template <typename T>
  Table(View<T> dense) : storage_(View<const T>(dense)), rows_(dense.rows), cols_(dense.cols) {}
  // Throws InvalidArgument for offsets that decrease and for columns out of range.
  Table(SparseView sparse);

  Index rows() const { return rows_; }
  Index cols() const { return cols_; }
  const Storage& storage() const { return storage_; }

 private:
  Storage storage_;
  Index rows_;
  Index cols_;
};

}  // namespace lsgdr
