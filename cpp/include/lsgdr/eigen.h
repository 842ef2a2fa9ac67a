// Header-only adapters for callers who use Eigen. No Eigen type crosses the compiled interface,
// because its layout depends on the caller's compiler flags.
#pragma once

#include <Eigen/Core>

#include "lsgdr/matrix.h"

namespace lsgdr {

// Views a matrix, vector, map, block or transpose. The view is writable if the argument is.
template <typename Dense>
auto ViewOf(Dense&& dense) {
  using Scalar = std::remove_pointer_t<decltype(dense.data())>;
  return View<Scalar>{dense.data(), dense.rows(), dense.cols(), dense.rowStride(),
                      dense.colStride()};
}

inline Eigen::MatrixXd ToEigen(ConstMatrixView view) {
  return Eigen::MatrixXd::NullaryExpr(view.rows, view.cols,
                                      [view](Index row, Index col) { return view(row, col); });
}

}  // namespace lsgdr
