// Whitened rows in memory, for the methods that smooth.
#pragma once

#include <functional>

#include "classic/whitening.h"
#include "runtime/random.h"
#include "statistics/weighted.h"

namespace lsgdr::classic {

// At most `most` rows, spread evenly over the weight and so over y, and weighted to stand for all.
// With `keep_ends`, the first and last rows come too, so that y cannot become constant.
Rows Thin(const Rows& all, Index most, Random& random, bool keep_ends = false);

// A method searches on `tuning`, and takes its last steps on `all` if there are more.
struct WhitenedData {
  static WhitenedData Load(const Method& method, const Data& data, const ClassicOptions& options,
                           Index centres, Context& context);

  bool thinned() const { return tuning.count() < all.count(); }

  Whitening whitening;
  Rows all;
  Rows tuning;
};

// The sum of term(first, size) over blocks of `rows` rows, the same for any number of threads.
Matrix SumBlocks(Index rows, Context& context, const std::function<Matrix(Index, Index)>& term);

// Throws unless `doubles` for each pair of centres fit in memory.
void RequireRoomForCentres(Index centres, Index rows, double doubles);

}  // namespace lsgdr::classic
