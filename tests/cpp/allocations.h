#pragma once

#include "lsgdr/matrix.h"

namespace lsgdr::test {

// How often the library and the tests have allocated on this thread.
Index Allocations();

}  // namespace lsgdr::test
