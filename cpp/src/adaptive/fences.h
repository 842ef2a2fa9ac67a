// Fences around each input, as Tukey's but far wider. A row with an input outside them, such as a
// code for a missing value, would set that input's scale and so hide its other values. Such rows
// lose their weight, which leaves p(y | x) as it is.
#pragma once

#include "archive/archive.h"
#include "linalg/dense.h"

namespace lsgdr::adaptive {

class Fences {
 public:
  Fences(const Matrix& x, const Vector& weights);
  explicit Fences(const Archive& archive);
  Archive ToArchive() const;

  // Sets far rows aside, and centres and scales the others. Returns the number of far rows.
  Index Apply(Matrix& x, Vector& weights) const;
  const Vector& scale() const { return scale_; }

 private:
  // Returns the number of far rows.
  Index SetAside(Matrix& x, Vector& weights) const;

  Vector least_;
  Vector most_;
  Vector mean_;
  Vector scale_;
};

}  // namespace lsgdr::adaptive
