// Statistics of censored times that need no model.
#include <cmath>

#include "lsgdr/survival.h"
#include "runtime/require.h"
#include "statistics/levels.h"
#include "target/event_times.h"

namespace lsgdr {
namespace {

Vector CheckedColumn(const char* name, ConstMatrixView values, Index rows) {
  Require(values.rows == rows && values.cols == 1, name, " is ", values.rows, " x ", values.cols,
          ", but must be ", rows, " x 1.");
  for (Index i = 0; i < rows; ++i)
    Require(std::isfinite(values(i)), name, " is ", values(i), " in row ", i,
            ", but must be finite.");
  return ToEigen(values);
}

struct CheckedFollowUp {
  explicit CheckedFollowUp(const FollowUp& rows)
      : times(CheckedColumn("time", rows.times, rows.times.rows)),
        events(CheckedColumn("event", rows.events, times.size())),
        weights(rows.weights.cols == 0
                    ? Vector::Ones(times.size())
                    : CheckedColumn("sample_weight", rows.weights, times.size())) {
    for (Index i = 0; i < times.size(); ++i) {
      Require(times(i) >= 0, "time is ", times(i), " in row ", i, ", but must not be negative.");
      Require(events(i) == 0 || events(i) == 1, "event is ", events(i), " in row ", i,
              ", but must be 0 or 1.");
      Require(weights(i) >= 0, "sample_weight is ", weights(i), " in row ", i,
              ", but must not be negative.");
    }
    Require((weights.array() > 0).any(), "There are no rows of positive weight.");
    weights /= weights.maxCoeff();
  }

  Vector times;
  Vector events;
  Vector weights;
};

// Fenwick's tree of weights by rank.
class RankTotals {
 public:
  explicit RankTotals(Index ranks) : tree_(Vector::Zero(ranks + 1)) {}

  void Add(Index rank, double weight) {
    for (++rank; rank < tree_.size(); rank += rank & -rank) tree_(rank) += weight;
  }
  double Below(Index rank) const {
    double total = 0;
    for (; rank > 0; rank -= rank & -rank) total += tree_(rank);
    return total;
  }

 private:
  Vector tree_;
};

}  // namespace

double Concordance(const FollowUp& rows, ConstMatrixView risks) {
  const CheckedFollowUp checked(rows);
  const Levels ranks(CheckedColumn("risk", risks, checked.times.size()), checked.weights);
  // From the last time back. A row censored at the time of an event outlived it.
  const auto later = [&](Index a, Index b) {
    return std::pair(checked.times(a), checked.events(b)) >
           std::pair(checked.times(b), checked.events(a));
  };
  Indices order = Range(checked.times.size());
  std::stable_sort(order.begin(), order.end(), later);
  RankTotals outliving(ranks.values.size());
  double agreeing = 0;
  double pairs = 0;
  auto next = order.begin();
  for (const Index row : order) {
    for (; later(*next, row); ++next) outliving.Add(ranks.of_row[*next], checked.weights(*next));
    const double weight = checked.events(row) * checked.weights(row);
    const Index rank = ranks.of_row[row];
    agreeing += weight * (outliving.Below(rank) + outliving.Below(rank + 1)) / 2;
    pairs += weight * outliving.Below(ranks.values.size());
  }
  Require(pairs > 0,
          "No row of y is known to outlive an event, but concordance needs such a pair.");
  return agreeing / pairs;
}

void KaplanMeier(const FollowUp& rows, ConstMatrixView times, MatrixView out) {
  RequireTimes(times);
  Require(out.rows == times.rows && out.cols == 1, "out is ", out.rows, " x ", out.cols,
          ", but must be ", times.rows, " x 1.");
  const CheckedFollowUp checked(rows);
  const EventTimes steps(checked.times, checked.events, checked.weights);
  const Vector cumulative = steps.Cumulative();
  for (Index t = 0; t < times.rows; ++t) {
    const Index outlived = steps.FateOf(times(t), false).outlived;
    out(t, 0) = steps.Exhausted(times(t)) ? 0 : std::exp(-cumulative(outlived));
  }
}

}  // namespace lsgdr
