// What ActiveSubspace takes from the predictors' fits.
#pragma once

#include "data/sample.h"
#include "lsgdr/predictor.h"

namespace lsgdr::predictor {

inline constexpr Index kLeastRows = 5;

// As many rows of all varying columns as a predictor holds.
Sample DrawForPredictor(const Data& data, const Survey& survey, std::uint64_t seed,
                        Context& context);

}  // namespace lsgdr::predictor
