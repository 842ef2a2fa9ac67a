// The chi-squared distribution.
#pragma once

#include "lsgdr/matrix.h"

namespace lsgdr {

// The chance of a larger statistic.
double ChiSquaredTail(double statistic, Index freedom);

// Likewise for a Wald statistic whose covariance is estimated with `residual_freedom` degrees of
// freedom, which may be infinite. By Bartlett's approximation to Hotelling's distribution.
double HotellingTail(double statistic, Index freedom, double residual_freedom);

}  // namespace lsgdr
