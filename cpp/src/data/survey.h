// The first pass: counts, checks and measures all rows.
#pragma once

#include "data/frame.h"
#include "lsgdr/data.h"
#include "runtime/context.h"

namespace lsgdr {

struct Survey {
  Index rows = 0;             // Of positive weight.
  double effective_rows = 0;  // (sum of weights)^2 / sum of squared weights.
  // The columns of x and y that vary, scaled to mean 0 and variance 1, and weights to mean 1.
  Frame frame;
  bool sparse = false;  // Whether the first rows are stored so.
};

// Throws InvalidArgument for values that are not finite, fewer than `least_rows` rows, a constant
// x, a constant y if the data has one, or an extra that is not among those `understood`.
Survey SurveyData(const Data& data, Index least_rows, Context& context,
                  const std::set<std::string>& understood = {});

// Throws unless the data has a y.
void RequireTarget(const Data& data);

}  // namespace lsgdr
