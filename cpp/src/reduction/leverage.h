// Rows far out in the tail of an input. Such a row would set that input's scale and so hide its
// other values, and leaving it out leaves p(y | x) as it is.
#pragma once

#include "data/sample.h"
#include "lsgdr/model.h"

namespace lsgdr::reduction {

// The same data, where those rows have next to no weight. `note` then counts those of the sample,
// and stays as it is if there are none.
Data WithoutLeverageRows(const Data& data, const Sample& sample, Context& context,
                         Diagnostic& note);

}  // namespace lsgdr::reduction
