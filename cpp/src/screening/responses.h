// What is left of y once the inputs found so far have explained its mean, spread and shape.
#pragma once

#include "data/sample.h"

namespace lsgdr {

// Bounds standardised values by 4 and leaves the bulk nearly as it is.
inline Matrix Squash(const Eigen::Ref<const Matrix>& values) {
  return 4 * values.array() / (4 + values.array().abs());
}

// Columns to test the other inputs against, each a function of y and of the found inputs alone.
class Responses {
 public:
  // `found` holds the sample's values of the found inputs, and may have no columns.
  static Archive Fit(const Sample& sample, const Matrix& found);

  // The archive must outlive this.
  explicit Responses(const Archive& fitted) : fitted_(fitted) {}

  struct Values {
    Matrix residuals;  // Orthonormal on the sample, and orthogonal to the controls.
    Matrix products;   // The first residual times each of the first found inputs.
    Matrix controls;   // An orthonormal basis of the found inputs.
  };
  Values At(const Matrix& found, const Rows& rows) const;

 private:
  const Archive& fitted_;
};

}  // namespace lsgdr
