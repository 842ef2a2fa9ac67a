// Fits a law whose latents are linear in fixed features, by penalised likelihood.
#pragma once

#include <vector>

#include "learning/law.h"
#include "runtime/context.h"

namespace lsgdr::survival {

struct PenalisedFit {
  Law::Pointer law;
  // The intercepts, and then a row for each feature. A column for each latent.
  Matrix coefficients;
};

// Each group of centred features, whose squares sum to about 1 in a row, gets a ridge penalty for
// each latent by MacKay's rule. The rows' x is not used.
PenalisedFit FitPenalised(const std::vector<Matrix>& groups, const Rows& rows, Law::Pointer law,
                          Context& context);

}  // namespace lsgdr::survival
