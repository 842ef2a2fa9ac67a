// The chi-squared distribution.
#pragma once

#include "lsgdr/matrix.h"

namespace lsgdr {

// The chance of a larger statistic.
double ChiSquaredTail(double statistic, Index freedom);

}  // namespace lsgdr
