#include "target/rare_events.h"

#include <algorithm>
#include <cmath>

#include "data/pass.h"
#include "model/ending.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

// The sample grows until it has this many events, or this share of its usual rows if that is fewer.
constexpr double kEnoughEvents = 200;
constexpr double kEnoughShare = 0.1;
constexpr double kMostGrowth = 10;
constexpr double kMostSampleValues = 1 << 23;
constexpr double kFewEvents = 50;

struct EventCounts {
  explicit EventCounts(const Archive& /*plan*/) {}

  static void Add(const Block& block, Archive& sums) {
    sums.Sum("events", 1)(0) += block.extras.at("event").sum();
  }
};

const Pass kEventCounts("target.events", Pass::Make<EventCounts>);

}  // namespace

RareEvents::RareEvents(const Data& data, Index usual_rows, Context& context)
    : sample_rows_(usual_rows) {
  if (!data.schema().event) return;
  Frame frame = IdentityFrame(data.schema());
  frame.columns.clear();
  frame.scale.resize(0);
  const Archive sums = SumRows(data, frame, 0, kEventCounts, {}, context);
  if (!sums.Has("events") || sums.Number("events") == 0) return;
  rows_ = static_cast<double>(RowsIn(sums));
  events_ = sums.Number("events");
  const auto usual = static_cast<double>(usual_rows);
  const double enough = std::min(kEnoughEvents, kEnoughShare * usual);
  const double wanted =
      std::min({enough * rows_ / events_, kMostGrowth * usual,
                kMostSampleValues / static_cast<double>(data.schema().features), rows_});
  sample_rows_ = std::max(usual_rows, static_cast<Index>(wanted));
}

void RareEvents::Note(Archive& model) const {
  const auto sampled = static_cast<double>(sample_rows_);
  if (2 * sampled > rows_) return;
  const double held = events_ * sampled / rows_;
  if (held >= kFewEvents) return;
  Record(model,
         {"rare_events",
          Join("The search saw only about ", std::lround(held), " of the ", std::lround(events_),
               " events, in a sample of ", sample_rows_, " rows, so it may have missed effects."),
          {held, events_}});
}

}  // namespace lsgdr
