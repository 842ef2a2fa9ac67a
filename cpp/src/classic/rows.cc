#include "classic/rows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "classic/responses.h"
#include "runtime/require.h"

namespace lsgdr::classic {

Rows Thin(const Rows& all, Index most, Random& random, bool keep_ends) {
  if (all.count() <= most) return all;
  const double stride = all.weights.sum() / static_cast<double>(most);
  Indices rows;
  std::vector<double> hits;
  double position = random.Uniform();
  for (Index i = 0; i < all.count(); ++i) {
    position += all.weights(i) / stride;
    const double passed = std::floor(position);
    position -= passed;
    const bool end = keep_ends && (i == 0 || i + 1 == all.count());
    if (passed == 0 && !end) continue;
    rows.push_back(i);
    hits.push_back(end ? all.weights(i) / stride : passed);
  }
  Rows thinned = all.Take(rows);
  thinned.weights = Vector::Map(hits.data(), thinned.count());
  thinned.weights /= thinned.weights.mean();
  return thinned;
}

WhitenedData WhitenedData::Load(const Method& method, const Data& data,
                                const ClassicOptions& options, Index centres, Context& context) {
  Require(centres >= 1, "n_centers is ", centres, ", but must be at least 1.");
  RequireFewTargets(method, data.schema());
  CleanSample sample =
      CheckAndSample(method, data, options, std::numeric_limits<Index>::max(), context);
  Whitening whitening(sample, MeanSquare(sample.x, sample.weights));
  Rows all{Multiply(sample.x, whitening.map()), std::move(sample.y), std::move(sample.weights),
           sample.classes};
  Random random(options.seed, 1);
  Rows tuning = Thin(all, std::max<Index>(2000, 10 * whitening.rank()), random, /*keep_ends=*/true);
  return {std::move(whitening), std::move(all), std::move(tuning)};
}

Matrix SumBlocks(Index rows, Context& context, const std::function<Matrix(Index, Index)>& term) {
  constexpr Index kBlock = 256;
  constexpr Index kMostTasks = 16;
  const Index tasks = std::min((rows + kBlock - 1) / kBlock, kMostTasks);
  std::vector<Matrix> sums(tasks);
  context.ParallelFor(tasks, [&](Index task) {
    for (Index first = task * kBlock; first < rows; first += tasks * kBlock) {
      context.Check();
      Matrix part = term(first, std::min(kBlock, rows - first));
      if (first > task * kBlock) part += sums[task];
      sums[task] = std::move(part);
    }
  });
  for (Index task = 1; task < tasks; ++task) sums[0] += sums[task];
  return std::move(sums[0]);
}

void RequireRoomForCentres(Index centres, Index rows, double doubles) {
  const auto used = static_cast<double>(std::min(centres, rows));
  RequireMemory(doubles * used * used, "n_centers=", centres);
}

}  // namespace lsgdr::classic
