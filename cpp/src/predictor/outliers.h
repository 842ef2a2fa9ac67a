// Values of y that no law of the other rows could have given, such as slips of the pen and codes
// for a missing value. They would pull a mean without bound.
#pragma once

#include "predictor/problem.h"

namespace lsgdr::predictor {

// For each of the sample's targets, the least and the most that is no outlier, in the caller's
// units. Empty if there are no outliers. A long tail is none, and nor are far values that x
// accounts for.
Matrix OutlierFences(const Data& data, const Sample& sample, const std::vector<Indices>& inputs,
                     std::uint64_t seed, Context& context);

}  // namespace lsgdr::predictor
