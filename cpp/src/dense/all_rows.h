// Carries a dense fit from the sample to all rows, and from a sketch to all inputs.
#pragma once

#include "dense/posterior.h"

namespace lsgdr::dense {

// Maximises the posterior of the loadings in a few passes. The link and the prior stay as they are.
Posterior FitAllRows(const Data& data, const Survey& survey, const Propagation& propagation,
                     const Fit& fit);

}  // namespace lsgdr::dense
