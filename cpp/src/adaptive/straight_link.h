// Under a weak signal the link can follow chance bends. They pin the directions in the wrong place,
// where the loadings of idle inputs look sure. So the tests of the loadings are averaged with those
// under a straight link, by the two fits' posterior probabilities.
#pragma once

#include "adaptive/polish.h"

namespace lsgdr::adaptive {

class StraightLink {
 public:
  // It has no say.
  StraightLink() = default;
  StraightLink(const Problem& problem, const Candidate& chosen);

  Vector Averaged(const Vector& p_values) const;

 private:
  double chance_ = 0;
  Vector p_values_;
};

}  // namespace lsgdr::adaptive
