#include "data/prior_scale.h"

#include <algorithm>
#include <cmath>

namespace lsgdr {

double PriorScale(const Vector& column, const Vector& weights) {
  // Boyer and Moore's vote finds a value that has most of the weight, if there is one.
  double usual = 0;
  double lead = 0;
  for (Index i = 0; i < column.size(); ++i) {
    lead += column(i) == usual ? weights(i) : -weights(i);
    if (lead < 0) usual = column(i), lead = -lead;
  }
  const double rest = (column.array() != usual).select(weights, 0).sum() / weights.sum();
  return rest > 0 && rest < 0.5 ? std::max(0.5 / std::sqrt(rest * (1 - rest)), 1.0) : 1;
}

}  // namespace lsgdr
