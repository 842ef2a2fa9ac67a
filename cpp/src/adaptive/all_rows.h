// Carries a candidate from the sample to all rows of long data.
#pragma once

#include "adaptive/polish.h"

namespace lsgdr::adaptive {

// Frees the loadings of all of the sample's inputs and maximises the likelihood of every row, in a
// few passes. `ratio` is the effective number of all rows over the sample's.
Candidate FitAllRows(const Data& data, const Sample& sample, const Problem& problem,
                     Candidate candidate, double ratio);

}  // namespace lsgdr::adaptive
