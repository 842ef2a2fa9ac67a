// The search over starts, families of laws and numbers of dense directions.
#pragma once

#include "dense/propagation.h"

namespace lsgdr::dense {

struct Findings {
  Vector scores;  // As adaptive::Findings has them. Empty if no direction could be fitted.
  Fit chosen;
};

// Of these components, those in which x predicts y best.
Components ChooseUnits(std::vector<Components> choices);

Findings Search(Propagation& propagation, Index components);

}  // namespace lsgdr::dense
