// AdaptiveSDR with a curve in place of each loading.
#pragma once

#include "data/sample.h"
#include "lsgdr/adaptive.h"

namespace lsgdr::curves {

// The lines are solved for together, at a cost that grows with the cube of their number.
inline constexpr Index kMostColumns = 1000;

// These go on from the model of straight directions, for a y that depends on x.

// Its curved counterpart, or the model as it is unless curves predict unseen rows clearly better.
Archive Curved(Archive straight, const Data& data, const AdaptiveOptions& options,
               Context& context);
// The constrained case, in which an input has one increasing curve for all indices: the table that
// InputWarps reads. It has no rows unless curves predict clearly better.
Matrix Warps(const Archive& straight, const Data& data, const AdaptiveOptions& options,
             Context& context);

}  // namespace lsgdr::curves
