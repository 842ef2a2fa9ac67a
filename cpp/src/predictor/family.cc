#include "predictor/family.h"

#include "learning/softmax.h"
#include "runtime/require.h"
#include "statistics/weighted.h"
#include "target/target_type.h"

namespace lsgdr::predictor {
namespace {

// A sample's numbers are centred already.
Vector NoOffsets(const Sample& sample) { return Vector::Zero(sample.y.cols()); }

OutcomeUnits UnitsOfY(const Sample& sample) {
  return {sample.frame.y_columns, sample.frame.y_mean, sample.frame.y_scale};
}

Matrix Unchanged(const Matrix& predictors, const OutcomeUnits& /*units*/) { return predictors; }

Matrix Rates(const Matrix& predictors, const OutcomeUnits& units) {
  constexpr double kMostLogRate = 50;
  return units.centres(0) / units.units(0) * (predictors.array().min(kMostLogRate).exp() - 1);
}

Vector ClassShares(const Sample& sample) {
  return Multiply(ClassesType().Outcomes(sample).transpose(),
                  sample.weights / sample.weights.sum());
}

OutcomeUnits UnitsOfClasses(const Sample& sample) {
  return {Range(sample.classes), ClassShares(sample), Vector::Ones(sample.classes)};
}

Matrix Chances(const Matrix& predictors, const OutcomeUnits& units) {
  const Vector log_shares = units.centres.array().max(1e-9).log();
  return Softmax(predictors.rowwise() + log_shares.transpose()).rowwise() -
         units.centres.transpose();
}

constexpr OutcomeFamily kNormal{
    LinkFunction::kIdentity, true, 0.6, 0.9, NoOffsets, UnitsOfY, Unchanged};
constexpr OutcomeFamily kPoisson{LinkFunction::kLog, true, 0.6, 0.9, NoOffsets, UnitsOfY, Rates};
constexpr OutcomeFamily kMultinomial{LinkFunction::kLogit, false,          0.2,    0.5,
                                     ClassShares,          UnitsOfClasses, Chances};

}  // namespace

const OutcomeFamily& FamilyOf(const Schema& schema) {
  return schema.exposure ? kPoisson : schema.classes > 0 ? kMultinomial : kNormal;
}

Sample RatesOf(const Sample& counts) {
  Sample rates = counts;
  const Vector exposures = RateWeights(counts.extras.at("exposure"));
  rates.extras.erase("exposure");
  rates.frame.extras.erase("exposure");
  rates.y.array().colwise() /= exposures.array();
  rates.weights.array() *= exposures.array();
  rates.frame.weight_scale *= rates.weights.mean();
  rates.weights /= rates.weights.mean();
  rates.effective_rows = rates.effective();
  rates.total_effective_rows *= rates.effective_rows / counts.effective_rows;
  const Moments moments = WeightedMoments(rates.y.col(0), rates.weights / rates.weights.sum());
  Require(moments.deviation > 1e-12 * moments.mean,
          "y is in proportion to the exposure in every row, but its rate must vary.");
  rates.frame.y_mean(0) = moments.mean;
  rates.frame.y_scale(0) = moments.deviation;
  rates.frame.StandardiseTarget(rates.y);
  return rates;
}

}  // namespace lsgdr::predictor
