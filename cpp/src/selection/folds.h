// Random choices of rows for tuning.
#pragma once

#include <vector>

#include "linalg/dense.h"
#include "runtime/random.h"

namespace lsgdr {

// The held-out rows of each fold, ascending. Each run of `folds` consecutive rows is dealt out at
// random, so the folds of a Sample, whose rows are ordered by y, are stratified.
std::vector<Indices> MakeFolds(Index rows, Index folds, Random& random);
// Likewise, but whole groups are held out, so there are no more folds than groups. `groups` is as
// GroupsOf gives it, and may be empty.
std::vector<Indices> MakeFolds(const Indices& groups, Index rows, Index folds, Random& random);

// The rows below `rows` that are not in the ascending `held_out`.
Indices OtherRows(Index rows, const Indices& held_out);

// The `rows` at these positions.
Indices Among(const Indices& rows, Indices positions);

// At most `count` distinct rows, ascending, drawn with chances in proportion to their weights.
Indices PickCentres(const Vector& weights, Index count, Random& random);

// `count` values from `first` to `last` in equal ratios.
Vector LogGrid(double first, double last, Index count);

}  // namespace lsgdr
