// The terms that are links of curved indices. They are fitted in the family's own loss, and can
// step where a kernel can only slope.
#pragma once

#include "predictor/candidates.h"

namespace lsgdr::predictor {

// Whether the sample is narrow enough for curves to cost no more than the kernels do.
bool SuitsCurves(const Problem& problem);

// The mean of the fits without each fold, which is steadier than one fit to all rows.
CurvedTrial TryCurves(const Problem& problem, Index dimension = kAuto);

// The link of the reduction's own indices, judged by fits of as many without each fold.
CurvedTrial TryCurvedReduction(const Problem& problem, const AdaptiveModel& reduction);

}  // namespace lsgdr::predictor
