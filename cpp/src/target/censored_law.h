// Laws of a time that may be censored. Their likelihood holds nothing about the censoring, which
// may therefore depend on x in any way, provided that given x it says nothing about the time.
#pragma once

#include <utility>

#include "learning/law.h"
#include "target/event_times.h"

namespace lsgdr {

// With latents of zero, a new law is the Kaplan-Meier estimate.
class CensoredLaw : public Law {
 public:
  explicit CensoredLaw(EventTimes times) : times_(std::move(times)) {}

  const EventTimes& times() const { return times_; }
  // The chance of outliving each time: a row for each of `latents`.
  Matrix Survival(const Input& latents, const Vector& times) const;

  // The chances of outliving the times by which a sixth, a half and five sixths of events come.
  Matrix Summaries(const Input& latents) const override;
  // The latents, the time and the event. A row informs only for as long as it is watched.
  Matrix Conditions(const Observed& rows) const override;

 protected:
  // Of a row of Conditions.
  Fate FateOf(const Input& conditions, Index row) const {
    return times_.FateOf(conditions(row, latents()), conditions(row, latents() + 1) != 0);
  }
  // The log of the chance of outliving each of these numbers of intervals.
  virtual Matrix LogSurvival(const Input& latents, const Indices& outlived) const = 0;

 private:
  EventTimes times_;
};

// h(time) = location + scale * logistic noise, where h is learned and increasing.
inline constexpr const char* kTransformationLaw = "censored location-scale";
Law::Pointer MakeTransformation(const EventTimes& times);
Law::Pointer ReadTransformation(const Archive& archive);

// The log of the hazard, less a baseline's, is a smooth function of time with the latents as its
// coefficients. `dimension` is that of z.
inline constexpr const char* kHazardLaw = "time-varying hazard";
Law::Pointer MakeHazard(const EventTimes& times, Index dimension);
Law::Pointer ReadHazard(const Archive& archive);

}  // namespace lsgdr
