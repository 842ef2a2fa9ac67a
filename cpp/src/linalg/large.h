// Memory for the few matrices that grow with the data.
#pragma once

#include "linalg/dense.h"

namespace lsgdr {

// A matrix whose values are not set, in huge pages where the system offers them. Touching fresh
// memory in small pages takes longer than most of what is then done with it.
Matrix LargeMatrix(Index rows, Index cols);

}  // namespace lsgdr
