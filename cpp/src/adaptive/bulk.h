// Where the bulk of the sample lies. A row with an input far outside it, such as a code for a
// missing value, would set that input's scale and so hide its other values. Such rows lose their
// weight, which leaves p(y | x) as it is.
#pragma once

#include "linalg/dense.h"
#include "model/archive.h"

namespace lsgdr::adaptive {

class Bulk {
 public:
  Bulk(const Matrix& x, const Vector& weights);
  explicit Bulk(const Archive& archive);
  Archive ToArchive() const;

  // Sets far rows aside, and centres and scales the others.
  void Apply(Matrix& x, Vector& weights) const;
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
