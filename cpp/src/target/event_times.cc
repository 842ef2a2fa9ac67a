#include "target/event_times.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "learning/target_features.h"
#include "runtime/require.h"
#include "statistics/levels.h"

namespace lsgdr {
namespace {

// Rows of next to no weight would make steps that rounding hides, or that leave no survival.
constexpr double kLeastJump = 1e-10;
constexpr double kMostJump = 25;

}  // namespace

EventTimes::EventTimes(const Column& times, const Column& events, const Column& weights)
    : end_(kNever) {
  const Levels levels(times, weights);
  const Index count = levels.values.size();
  Vector failed = Vector::Zero(count);
  Vector left = Vector::Zero(count);
  for (Index i = 0; i < times.size(); ++i)
    (events(i) != 0 ? failed : left)(levels.of_row[i]) += weights(i);
  for (Index l = count - 2; l >= 0; --l) left(l) += left(l + 1) + failed(l + 1);
  Indices steps;
  for (Index l = 0; l < count; ++l) {
    if (failed(l) > 0 && left(l) > 0) steps.push_back(l);
    if (failed(l) > 0 && left(l) == 0) end_ = levels.values(l);
  }
  times_ = TakeRows(levels.values, steps);
  events_ = TakeRows(failed, steps);
  left = TakeRows(left, steps);
  jumps_.resize(size());
  for (Index j = 0; j < size(); ++j) {
    jumps_(j) = std::clamp(std::log1p(events_(j) / left(j)), kLeastJump, kMostJump);
    baseline_ += 2 * (left(j) * jumps_(j) - events_(j) * std::log(-std::expm1(-jumps_(j))));
  }
}

EventTimes::EventTimes(const Rows& rows)
    : EventTimes(rows.y.col(0), rows.extras.at("event").col(0), rows.weights) {
  Require(end_ < kNever || size() > 0, "y has no events in the ", rows.count(),
          " rows that the fit holds: every time there is censored, but some must be observed.");
  Require(size() > 0, "Every event in y is at the time ", end_,
          ", and no row is known to outlive it, but some row must outlive an event.");
}

EventTimes::EventTimes(const Archive& archive)
    : times_(archive.Array("times", Archive::kAny, 1)),
      jumps_(archive.Array("jumps", times_.size(), 1)),
      end_(archive.Number("end")) {
  Require<FormatError>(
      size() > 0 && std::is_sorted(times_.begin(), times_.end()) && jumps_.minCoeff() > 0,
      "The model's event times must ascend, and survival must fall at each.");
}

Archive EventTimes::ToArchive() const {
  Archive archive;
  archive.Set("times", times_);
  archive.Set("jumps", jumps_);
  archive.SetNumber("end", end_);
  return archive;
}

Vector EventTimes::RunningTotals(const Vector& values) {
  Vector totals = Vector::Zero(values.size() + 1);
  std::partial_sum(values.begin(), values.end(), totals.begin() + 1);
  return totals;
}

Vector EventTimes::Chances() const {
  Vector chances = -Cumulative();
  ExpInPlace(chances);
  for (Index j = 0; j < size(); ++j) chances(j) *= -std::expm1(-jumps_(j));
  return chances;
}

Fate EventTimes::FateOf(double time, bool event) const {
  const double* first = times_.data();
  const Index outlived = (event ? std::lower_bound(first, first + size(), time)
                                : std::upper_bound(first, first + size(), time)) -
                         first;
  return {outlived, event && outlived < size()};
}

Indices EventTimes::Runs(Index most, double least_events) const {
  const Vector before = RunningTotals(events_);
  const double total = before(size());
  // The slack keeps rounding in the weights from moving an event to another run.
  const double count =
      std::clamp(std::floor(total / least_events + 1e-6), 1.0, static_cast<double>(most));
  const auto run = [&](Index j) {
    const double rank = std::min((before(j) + events_(j) / 2) / total, 1.0);
    return std::floor(count * std::acos(1 - 2 * rank) / kPi - 1e-6);
  };
  Indices starts{0};
  for (Index j = 1; j < size(); ++j) {
    if (run(j) > std::max(run(j - 1), 0.0)) starts.push_back(j);
  }
  starts.push_back(size());
  return starts;
}

Vector EventTimes::Quantiles(Index count) const {
  const Vector passed = RunningTotals(Chances().head(size()));
  return Vector::NullaryExpr(count, [&](Index q) {
    const double share = static_cast<double>(q + 1) / static_cast<double>(count) - 1e-9;
    const double* ends = passed.data() + 1;
    return times_(std::lower_bound(ends, ends + size() - 1, share * passed(size())) - ends);
  });
}

std::vector<double> EventTimes::Steps() const {
  std::vector<double> steps(times_.begin(), times_.end());
  if (end_ < kNever) steps.push_back(end_);
  return steps;
}

void RequireTimes(ConstMatrixView times) {
  Require(times.cols == 1, "times has ", times.cols, " columns, but must have one.");
  for (Index t = 0; t < times.rows; ++t) {
    Require(times(t) >= 0, "times holds ", times(t), " at position ", t,
            ", but must hold numbers from 0 up.");
  }
}

}  // namespace lsgdr
