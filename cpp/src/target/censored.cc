// One column of times, each of which ends in an event or is censored.
#include <cmath>

#include "learning/target_features.h"
#include "statistics/weighted.h"
#include "target/censored_law.h"
#include "target/target_type.h"

namespace lsgdr {
namespace {

constexpr Index kTimeFeatures = 7;
constexpr Index kPlannedTimeFeatures = 3;

// Functions of the time's rank. A censored row gets their means over the times that it may still
// have, by the Kaplan-Meier estimate. That makes them martingale residuals: if the time does not
// depend on x, neither do their means, whatever the censoring does. Their spreads do follow it.
Archive PlanRanks(const Rows& rows, Index count) {
  const EventTimes times(rows);
  const Vector chances = times.Chances();
  const Vector passed = EventTimes::RunningTotals(chances);
  const Array ranks = (passed.head(chances.size()) + chances / 2).cwiseMin(1 - 1e-12);
  const Matrix failed = RankFeatures((ranks / (1 - ranks)).log(), chances, count);
  Matrix censored = failed;
  for (Index j = times.size() - 1; j >= 0; --j) {
    const double survival = std::exp(-times.jumps()(j));
    censored.row(j) = (1 - survival) * failed.row(j) + survival * censored.row(j + 1);
  }
  Archive plan;
  plan.SetPart("events.", times.ToArchive());
  plan.Set("failed", failed);
  plan.Set("censored", censored);
  plan.SetCount("spreading", 0);
  return plan;
}

Matrix PlannedRanks(const Archive& plan, const Rows& rows) {
  const EventTimes times(plan.Part("events."));
  const Matrix& events = rows.extras.at("event");
  const Matrix& censored = plan.Array("censored", times.size() + 1);
  const Matrix& failed = plan.Array("failed", censored.rows(), censored.cols());
  Matrix features(rows.count(), failed.cols());
  for (Index i = 0; i < rows.count(); ++i) {
    const Fate fate = times.FateOf(rows.y(i, 0), events(i, 0) != 0);
    features.row(i) = (fate.failed ? failed : censored).row(fate.outlived);
  }
  return features;
}

class CensoredTimes : public TargetType {
 public:
  std::vector<Family> Families(const Rows& rows) const override {
    const EventTimes times(rows);
    const auto hazard = [times](const LawSetting& setting) {
      return MakeHazard(times, setting.dimension);
    };
    return {{{Ready(MakeTransformation(times))}}, {{hazard}}};
  }

  Matrix Features(const Rows& rows) const override {
    return Decorrelated(PlannedRanks(PlanRanks(rows, kTimeFeatures), rows), rows.weights, 0.02);
  }

  Archive PlanFeatures(const Rows& sample) const override {
    return PlanRanks(sample, kPlannedTimeFeatures);
  }

  Matrix PlannedFeatures(const Archive& plan, const Rows& rows) const override {
    return PlannedRanks(plan, rows);
  }

  std::vector<Glm> Glms(const Rows& rows) const override {
    return {CoxGlm(rows.y, rows.extras.at("event"))};
  }

  // The log odds of the time's rank, among these rows.
  Matrix Outcomes(const Rows& rows) const override {
    return PlannedRanks(PlanRanks(rows, 1), rows);
  }
  Matrix Losses(const Matrix& errors) const override { return errors.cwiseAbs2(); }
};

}  // namespace

const TargetType& CensoredTimesType() {
  static const CensoredTimes kType;
  return kType;
}

}  // namespace lsgdr
