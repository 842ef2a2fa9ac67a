// Carries a candidate from the sample to all rows of long data.
#pragma once

#include "adaptive/inference.h"

namespace lsgdr::adaptive {

// Frees the loadings of all of the sample's inputs and maximises the likelihood of every row, in a
// few passes. `ratio` is the effective number of all rows over the sample's.
Candidate FitAllRows(const Data& data, const Sample& sample, const Problem& problem,
                     Candidate candidate, double ratio);

// For a direction that all rows show, and the sample does not.
Candidate BeginOnAllRows(const Data& data, const Sample& sample, const Problem& problem,
                         const Vector& direction);

// What Inference needs to know of all rows, for a candidate that was fitted to them. The arguments
// must outlive it.
AllRows DescribeAllRows(const Data& data, const Sample& sample, const Problem& problem,
                        const Candidate& candidate, double ratio);

}  // namespace lsgdr::adaptive
