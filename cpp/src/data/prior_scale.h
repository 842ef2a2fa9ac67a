// The unit in which a column's effect is expected to be like any other's.
#pragma once

#include "linalg/dense.h"

namespace lsgdr {

// In standard deviations of the column: 1, unless most rows share one value. Standardising would
// put the few others, such as those with a rare label, so far out that no prior could shrink their
// effect. So the unit is at least half of their typical distance from the rest, as it is for an
// indicator of half of the rows.
double PriorScale(const Vector& column, const Vector& weights);

}  // namespace lsgdr
