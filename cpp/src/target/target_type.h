// What y is: numbers, classes or censored times. A type gives the laws that suit it, the features
// that stand for it, the folds that stratify it and its score.
#pragma once

#include <vector>

#include "data/rows.h"
#include "learning/law.h"
#include "lsgdr/model.h"
#include "selection/folds.h"
#include "statistics/glm.h"

namespace lsgdr {

// Types have no state. Rows are those of a Sample or a Block.
class TargetType {
 public:
  virtual ~TargetType() = default;

  // The likeliest first.
  virtual std::vector<Family> Families(const Rows& rows) const = 0;
  // The one in which the means of the outcomes are fitted, for a prediction.
  virtual Family MeanFamily(const Rows& rows) const { return Families(rows)[0]; }

  // Columns with mean 0 and unit covariance whose conditional means show how y depends on x.
  virtual Matrix Features(const Rows& rows) const = 0;
  // Likewise for a pass, whose rows are not at hand together: a plan is made from the sample, and
  // then serves any rows. Its count "spreading" says how many of the leading features can have a
  // spread that changes while their mean does not.
  virtual Archive PlanFeatures(const Rows& sample) const = 0;
  virtual Matrix PlannedFeatures(const Archive& plan, const Rows& rows) const = 0;

  // Whether the rows' features are exchangeable if y does not depend on x. If only their means are
  // free of x, and their spreads may follow it, the test for dependence flips signs and does not
  // permute.
  virtual bool Exchangeable() const { return true; }
  // Whether y is one column of numbers that need nothing else to be read, so that y less a fitted
  // mean is a residual.
  virtual bool IsOneNumber(const Rows& /*rows*/) const { return false; }
  // Whether the first two directions should be the plane in which y is likeliest, and not those of
  // the steepest gradients.
  virtual bool FitsPlane(const Rows& /*rows*/) const { return false; }
  // Whether a flexible index can make the fitted rows' y all but certain, as it does by separating
  // classes.
  virtual bool CanSeparate() const { return false; }
  // What users should know of how the laws see these rows. It has no code if there is nothing.
  virtual Diagnostic Remark(const Rows& /*rows*/) const { return {}; }
  // The usual regression for each response. It tests inputs and gives covariates their effects.
  virtual std::vector<Glm> Glms(const Rows& /*rows*/) const { return {}; }

  // The held-out rows of each fold. A sample is ordered by y, so these are stratified.
  virtual std::vector<Indices> Folds(const Rows& sample, Index count, Random& random) const {
    return MakeFolds(sample.count(), count, random);
  }

  // The columns whose conditional means are what it means to predict y.
  virtual Matrix Outcomes(const Rows& rows) const = 0;
  // Each row's score, from its errors in the outcomes. Each column can be tuned for on its own.
  virtual Matrix Losses(const Matrix& errors) const = 0;
};

const TargetType& NumbersType();
const TargetType& ClassesType();
const TargetType& CensoredTimesType();
const TargetType& CountsType();
const TargetType& TargetTypeOf(const Schema& schema);

Law::Pointer MakeGaussian();

// For a law that does not depend on its setting.
LawMaker Ready(Law::Pointer law);

// The law whose name() is the archive's text "name". Throws FormatError for any other.
Law::Pointer ReadLaw(const Archive& archive);

}  // namespace lsgdr
