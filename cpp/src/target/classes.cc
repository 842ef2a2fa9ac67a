// One column of class codes.
#include "learning/target_features.h"
#include "runtime/require.h"
#include "statistics/weighted.h"
#include "target/target_type.h"

namespace lsgdr {
namespace {

// The sums of a pass grow with the number of features, so more classes share them.
constexpr Index kMostPlannedIndicators = 32;

class Classes : public TargetType {
 public:
  std::vector<Family> Families(const Rows& /*rows*/) const override {
    return {Family{{MakeClassLogit}}};
  }

  Matrix Features(const Rows& rows) const override {
    const Indices groups = GroupClasses(rows.y.col(0), rows.classes, rows.weights);
    return Decorrelated(Indicators(rows.y.col(0), groups), rows.weights, 1e-9);
  }

  Archive PlanFeatures(const Rows& /*sample*/) const override {
    Archive plan;
    plan.SetCount("spreading", 0);
    return plan;
  }

  Matrix PlannedFeatures(const Archive& /*plan*/, const Rows& rows) const override {
    Indices groups = Range(rows.classes);
    for (Index& group : groups) group %= kMostPlannedIndicators;
    return Indicators(rows.y.col(0), groups);
  }

  bool FitsPlane(const Rows& rows) const override { return rows.classes > 2; }
  bool CanSeparate() const override { return true; }

  Diagnostic Remark(const Rows& rows) const override {
    if (rows.classes <= kMostClassGroups) return {};
    return {"merged_classes",
            Join("The rarest of the ", rows.classes, " classes count as one, which leaves ",
                 kMostClassGroups, "."),
            {kMostClassGroups}};
  }

  // Each class against the rest, unless some are merged. Of two, the second says all.
  std::vector<Glm> Glms(const Rows& rows) const override {
    std::vector<Glm> glms;
    if (rows.classes > kMostClassGroups) return glms;
    for (Index c = rows.classes == 2 ? 1 : 0; c < rows.classes; ++c)
      glms.push_back(LogisticGlm((rows.y.array() == static_cast<double>(c)).cast<double>(), c));
    return glms;
  }

  Matrix Outcomes(const Rows& rows) const override {
    return Indicators(rows.y.col(0), Range(rows.classes));
  }
  // Brier's score.
  Matrix Losses(const Matrix& errors) const override { return errors.rowwise().squaredNorm(); }
};

}  // namespace

const TargetType& ClassesType() {
  static const Classes kType;
  return kType;
}

}  // namespace lsgdr
