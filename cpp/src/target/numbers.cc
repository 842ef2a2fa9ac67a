// One or more columns of numbers.
#include <algorithm>
#include <optional>

#include "learning/target_features.h"
#include "statistics/weighted.h"
#include "target/target_type.h"

namespace lsgdr {
namespace {

constexpr Index kMostFeatures = 32;
// The sums of a pass grow with the number of features, so more targets than this get no waves.
constexpr Index kMostTargetsWithShape = 3;

class Numbers : public TargetType {
 public:
  // A column with too many ties to have a density is sliced in every family.
  std::vector<Family> Families(const Rows& rows) const override {
    const Family slices{std::vector<LawMaker>(rows.y.cols(), MakeSliceLogit)};
    Family plain = slices;
    Family warped = slices;
    std::optional<Marginal> last;
    bool any_warped = false;
    for (Index t = 0; t < rows.y.cols(); ++t) {
      const Vector y = rows.y.col(t);
      std::optional<Marginal> marginal = Marginal::Plain(y, rows.weights);
      if (!marginal) continue;
      std::optional<Marginal> bent = Marginal::Bent(y, rows.weights);
      if (bent) marginal->ShareBaseline(*bent);
      plain.laws[t] = Ready(MakeLocationScale(*marginal, y, rows.weights));
      warped.laws[t] = bent ? Ready(MakeLocationScale(*bent, y, rows.weights)) : plain.laws[t];
      any_warped = any_warped || bent;
      last = marginal;
    }
    if (!last) return {slices};
    std::vector<Family> families{plain};
    if (any_warped) families.push_back(warped);
    families.push_back(slices);
    if (rows.y.cols() == 1) families.push_back({{Ready(MakeBranches(*last))}, true});
    return families;
  }

  Family MeanFamily(const Rows& rows) const override {
    return {std::vector<LawMaker>(rows.y.cols(), Ready(MakeGaussian()))};
  }

  Matrix Features(const Rows& rows) const override {
    const Index targets = rows.y.cols();
    const Index each = targets == 1 ? 7 : std::max<Index>(2, 6 - targets);
    Matrix columns(rows.count(), each * targets);
    for (Index t = 0; t < targets; ++t) {
      columns.middleCols(t * each, each) = RankFeatures(rows.y.col(t), rows.weights, each);
    }
    // The small combinations of one target's columns are rough, and mostly noise.
    const Matrix features = Decorrelated(columns, rows.weights, targets == 1 ? 0.02 : 2e-3);
    const Index most =
        std::clamp<Index>(static_cast<Index>(rows.weights.sum() / 9.9), 2, kMostFeatures);
    return features.leftCols(std::min(most, features.cols()));
  }

  Archive PlanFeatures(const Rows& sample) const override {
    Archive plan;
    plan.Set("quantiles", TrimmedQuantiles(sample.y));
    plan.SetCount("spreading", sample.y.cols());
    return plan;
  }

  Matrix PlannedFeatures(const Archive& plan, const Rows& rows) const override {
    return QuantileFeatures(plan.Array("quantiles"), rows.y,
                            rows.y.cols() <= kMostTargetsWithShape ? 3 : 0);
  }

  bool IsOneNumber(const Rows& rows) const override { return rows.y.cols() == 1; }

  std::vector<Glm> Glms(const Rows& rows) const override {
    std::vector<Glm> glms;
    for (const Index t : Range(rows.y.cols())) glms.push_back(GaussianGlm(rows.y.col(t), t));
    return glms;
  }

  Matrix Outcomes(const Rows& rows) const override { return rows.y; }
  Matrix Losses(const Matrix& errors) const override { return errors.cwiseAbs2(); }
};

}  // namespace

const TargetType& NumbersType() {
  static const Numbers kType;
  return kType;
}

}  // namespace lsgdr
