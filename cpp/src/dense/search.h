// The search over starts, families of laws and numbers of dense directions.
#pragma once

#include "adaptive/dimensions.h"
#include "dense/propagation.h"

namespace lsgdr::dense {

struct Findings : adaptive::Evidence {
  Fit chosen;
};

// Of these components, those in which x predicts y best.
Components ChooseUnits(std::vector<Components> choices);

// For this many directions, or kAuto.
Findings Search(Propagation& propagation, Index asked);

}  // namespace lsgdr::dense
