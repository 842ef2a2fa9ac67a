#include <algorithm>
#include <cmath>
#include <utility>
#include <variant>
#include <vector>

#include "lsgdr/table_tally.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

double WeightOf(ConstMatrixView weights, Index row) { return weights.cols > 0 ? weights(row) : 1; }

// Most runs of cells lie within the range so far or, in a column of 0 and 1, at its top. They are
// summed with no branch. For any other run this changes nothing, and returns false.
template <typename T>
bool AddUsualRun(View<const T> x, Index column, ConstMatrixView weights, NumberTally& tally) {
  const double top = tally.positive.count > 0 ? tally.positive.value : NAN;
  Index tops = 0;
  Index inners = 0;
  double top_weight = 0;
  double inner_weight = 0;
  double sum = 0;
  for (Index i = 0; i < x.rows; ++i) {
    const double value = x(i, column);
    const double weight = WeightOf(weights, i);
    const int is_top = static_cast<int>(value == top) & static_cast<int>(weight > 0);
    const int is_inner = static_cast<int>(value >= tally.inner_least) &
                         static_cast<int>(value <= tally.inner_most) & static_cast<int>(weight > 0);
    tops += is_top;
    inners += is_inner;
    top_weight += is_top * weight;
    inner_weight += is_inner * weight;
    sum += is_inner * weight * value;
  }
  if (tops + inners < x.rows || tally.inner_count == 0) return false;
  tally.count += static_cast<double>(x.rows);
  tally.positive.count += static_cast<double>(tops);
  tally.positive.weight += top_weight;
  tally.inner_count += static_cast<double>(inners);
  tally.inner_weight += inner_weight;
  tally.inner_sum += sum;
  return true;
}

template <typename T>
void TallyStored(View<const T> x, ConstMatrixView weights, NumberTally* tallies) {
  constexpr Index kBlockRows = 32;  // So that either order of x is read from the cache.
  for (Index first = 0; first < x.rows; first += kBlockRows) {
    const Index rows = std::min(kBlockRows, x.rows - first);
    const ConstMatrixView own = weights.cols > 0 ? weights.Rows(first, rows) : weights;
    for (Index j = 0; j < x.cols; ++j) {
      if (AddUsualRun(x.Rows(first, rows), j, own, tallies[j])) continue;
      for (Index i = 0; i < rows; ++i) tallies[j].Add(x(first + i, j), WeightOf(own, i));
    }
  }
}

void TallyStored(SparseView x, ConstMatrixView weights, NumberTally* tallies) {
  NumberTally::Farthest all_rows;
  std::vector<NumberTally::Farthest> stored(x.cols);
  for (Index i = 0; i < x.rows; ++i) {
    const double weight = WeightOf(weights, i);
    if (weight <= 0) continue;
    all_rows.count += 1;
    all_rows.weight += weight;
    for (auto entry = x.row_starts[i]; entry < x.row_starts[i + 1]; ++entry) {
      tallies[x.columns[entry]].Add(x.values[entry], weight);
      stored[x.columns[entry]].count += 1;
      stored[x.columns[entry]].weight += weight;
    }
  }
  for (Index j = 0; j < x.cols; ++j) {
    NumberTally zeros;
    zeros.count = zeros.inner_count = all_rows.count - stored[j].count;
    zeros.inner_weight = all_rows.weight - stored[j].weight;
    tallies[j].Merge(zeros);
  }
}

// Such as 99 and -9999.
bool IsAllNines(double value) {
  const double next = std::abs(value) + 1;
  return next >= 100 && next == std::pow(10.0, std::round(std::log10(next)));
}

}  // namespace

void NumberTally::AddInner(double least, double most, double cells, double weight, double sum) {
  if (cells == 0) return;
  inner_least = inner_count > 0 ? std::min(inner_least, least) : least;
  inner_most = inner_count > 0 ? std::max(inner_most, most) : most;
  inner_count += cells;
  inner_weight += weight;
  inner_sum += sum;
}

void NumberTally::Add(Farthest cells) {
  if (cells.value >= positive.value || cells.value <= negative.value) {
    Farthest& end = cells.value > 0 ? positive : negative;
    if (cells.value != 0 && cells.value == end.value) {
      end.count += cells.count;
      end.weight += cells.weight;
      return;
    }
    if (cells.value != 0) std::swap(cells, end);
  }
  AddInner(cells.value, cells.value, cells.count, cells.weight, cells.value * cells.weight);
}

void NumberTally::Add(double value, double weight) {
  if (weight <= 0 || !std::isfinite(value)) return;
  count += 1;
  Add({value, 1, weight});
}

void NumberTally::Merge(const NumberTally& later) {
  count += later.count;
  Add(later.negative);
  Add(later.positive);
  AddInner(later.inner_least, later.inner_most, later.inner_count, later.inner_weight,
           later.inner_sum);
}

bool NumberTally::IsCode(const Farthest& end) const {
  // Distances count in ranges of the other cells. The largest of many values with Cauchy's tails
  // is this far out once in 10,000 columns.
  constexpr double kBeyondAnyTail = 1e4;
  constexpr double kBeyondCommonTails = 10;
  constexpr double kLeastRepeats = 3;
  constexpr double kLeastOthers = 10;  // Fewer say little of a range.
  const Farthest& other = end.value < 0 ? positive : negative;
  const bool needs_other = inner_most == inner_least && other.count > 0;  // As among 0, 1 and -999.
  const double range = needs_other ? std::abs(other.value - inner_most) : inner_most - inner_least;
  if (end.count == 0 || inner_count < kLeastOthers || range <= 0) return false;
  const double distance = std::max(end.value - inner_most, inner_least - end.value) / range;
  const bool repeats = end.count >= kLeastRepeats;
  const bool is_only_negative = end.value < 0 && inner_least >= 0;
  if (IsAllNines(end.value)) {
    if (repeats && is_only_negative) return true;
    return distance > (repeats || is_only_negative ? 1 : kBeyondCommonTails);
  }
  const bool is_whole = end.value == std::floor(end.value);
  return distance > (repeats && is_whole && is_only_negative ? 2 : kBeyondAnyTail);
}

double NumberTally::Mean(bool without_codes) const {
  double sum = inner_sum;
  double weight = inner_weight;
  for (const Farthest& end : {negative, positive}) {
    if (without_codes && IsCode(end)) continue;
    sum += end.value * end.weight;
    weight += end.weight;
  }
  const double mean = sum / weight;
  return std::isfinite(mean) ? mean : 0;
}

void TallyNumbers(const Table& x, ConstMatrixView weights, NumberTally* tallies) {
  Require(weights.cols == 0 || weights.rows == x.rows(), "sample_weight has ", weights.rows,
          " rows, but X has ", x.rows(), ".");
  std::visit([&](auto stored) { TallyStored(stored, weights, tallies); }, x.storage());
}

}  // namespace lsgdr
