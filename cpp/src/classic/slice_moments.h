// The moments of x within slices of y, summed over all rows in one pass.
#pragma once

#include <vector>

#include "data/sample.h"

namespace lsgdr::classic {

// Of the slices of one target that hold any rows.
struct SliceMoments {
  Vector shares;
  Matrix means;                 // A column for each slice.
  std::vector<Matrix> squares;  // The mean of x x' in each slice, if asked for.

  // The moments of x map.
  SliceMoments Mapped(const Matrix& map, Context& context) const;
};

struct Slicing {
  Matrix covariance;
  std::vector<SliceMoments> targets;
  // A column for each target that varies, in the frame's units. Unused edges are at infinity.
  Matrix edges;
};

Slicing SliceData(const Data& data, const Sample& sample, Index slices, bool with_squares,
                  Context& context);

}  // namespace lsgdr::classic
