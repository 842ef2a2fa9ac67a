// From the data to a sample and its principal axes.
#pragma once

#include <functional>

#include "data/far_rows.h"
#include "gradient_learning/learned.h"

namespace lsgdr::gradient_learning {

struct Inputs {
  CleanSample sample;  // Its x has gone into the axes.
  Units units;
  Axes axes;
};

// `admit(rows, columns)` may refuse the shape, before any row is copied.
Inputs ReadInputs(const Data& data, bool standardise,
                  const std::function<void(Index, Index)>& admit, Context& context);

}  // namespace lsgdr::gradient_learning
