// An order of rows that depends on their values alone: not on the order that they came in, nor
// on the columns' units, nor on the names of the classes.
#pragma once

#include "linalg/dense.h"

namespace lsgdr {

struct RowOrder {
  Indices rows;
  Vector weights;
};

// `values` holds y's columns, x's and the extras'. With `merge_copies`, equal rows become one row
// with their total weight, unless the columns are so coarse that rows are equal by chance.
RowOrder OrderRows(const Eigen::Ref<const Matrix>& values, const Vector& weights, bool has_classes,
                   bool merge_copies);

}  // namespace lsgdr
