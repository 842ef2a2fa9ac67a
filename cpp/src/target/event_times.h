// Censored times on their own: the Kaplan-Meier estimate, whose steps cut time into intervals.
//
// The laws see a row only as the intervals that it outlived and the one that it failed in. So ties
// are ordinary, and no increasing change of the time scale changes a fit.
#pragma once

#include <limits>
#include <vector>

#include "archive/archive.h"
#include "data/rows.h"

namespace lsgdr {

using Column = Eigen::Ref<const Vector>;

// Interval j ends at event time j. The last one, after them all, has no end.
struct Fate {
  Index outlived;  // The number of intervals.
  bool failed;     // In the next one. Never so for the last, in which every row fails.
};

class EventTimes {
 public:
  EventTimes(const Column& times, const Column& events, const Column& weights);
  explicit EventTimes(const Rows& rows);
  explicit EventTimes(const Archive& archive);
  Archive ToArchive() const;

  // Without a last event that leaves no row at risk.
  Index size() const { return times_.size(); }
  // For each event time, the rise in minus the log of survival.
  const Vector& jumps() const { return jumps_; }
  // The weight of the events at each. It is not saved.
  const Vector& events() const { return events_; }
  // Minus the log of survival after 0, 1, ... size() event times.
  Vector Cumulative() const { return RunningTotals(jumps_); }
  // The chance of each interval, with the last.
  Vector Chances() const;
  // Twice the loss of the rows that it was made from.
  double baseline() const { return baseline_; }

  Fate FateOf(double time, bool event) const;
  // The first event time of each of up to `most` runs, and then size(). They have at least
  // `least_events` events on average, and fewer towards both ends, where time passes faster.
  Indices Runs(Index most, double least_events) const;
  // The event times that end `count` equal shares of the chance of an event. They may repeat.
  Vector Quantiles(Index count) const;
  // Every time at which survival falls.
  std::vector<double> Steps() const;
  // Whether no row was left at risk by this time.
  bool Exhausted(double time) const { return end_ < kNever && time >= end_; }

  // 0, and then the total of the first 1, 2, ... values.
  static Vector RunningTotals(const Vector& values);

 private:
  static constexpr double kNever = std::numeric_limits<double>::max();

  Vector times_;
  Vector jumps_;
  Vector events_;
  double end_;  // The time of an event that left no row at risk, if any did.
  double baseline_ = 0;
};

// Throws unless the times at which survival is asked for are one column of numbers from 0 up.
void RequireTimes(ConstMatrixView times);

}  // namespace lsgdr
