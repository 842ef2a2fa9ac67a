// What the classic methods share. All work on whitened x, so mixing the inputs linearly does not
// change the projections, and all return a plain Projection.
#pragma once

#include <cstdint>

#include "lsgdr/data.h"
#include "lsgdr/model.h"

namespace lsgdr {

struct ClassicOptions {
  Index components = kAuto;
  // Picks centres, folds, and the rows that stand in for long data.
  std::uint64_t seed = 0;
};

}  // namespace lsgdr
