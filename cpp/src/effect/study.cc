#include "effect/study.h"

#include <algorithm>
#include <cmath>

#include "data/far_rows.h"
#include "data/sample.h"
#include "runtime/require.h"
#include "statistics/groups.h"
#include "statistics/levels.h"
#include "statistics/weighted.h"

namespace lsgdr::effect {
namespace {

constexpr Index kLeastRows = 20;
// Independent rows or groups, in each arm and each class. Every fold must leave some to fit to.
constexpr Index kLeastUnits = 5;
// The sample is held several times over, so it has at most this many values, or the least rows.
constexpr Index kMostSampleValues = Index{1} << 25;
constexpr Index kLeastSampleRows = 1000;
// A column with this correlation is the treatment under another name.
constexpr double kCopy = 0.999;
// Doses with so few values may be the codes of several arms.
constexpr Index kFewDoses = 6;
// In standard errors. Chance does not leave a true propensity this far from the treatment.
constexpr double kMostImbalance = 5;

void CheckSchema(const Schema& schema) {
  Require(schema.treatment, "treatment is missing, but an effect needs each row's arm or dose.");
  Require(schema.targets == 1, "y has ", schema.targets,
          " columns, but an effect needs one outcome.");
  Require(schema.classes <= 2, "y has ", schema.classes,
          " classes, but an effect needs numbers or two classes.");
}

// `codes` holds 0 or 1 for each row, and `values` what the caller knows them as.
void RequireBothLevels(const char* name, const Vector& codes, const Vector& values,
                       const Indices& groups) {
  for (const Index level : {0, 1}) {
    const Vector own = (codes.array() == static_cast<double>(level)).cast<double>();
    const Index units =
        ((groups.empty() ? own : Vector(GroupSums(own, groups))).array() > 0).count();
    Require(units >= kLeastUnits, name, " is ", values(level), " in only ", units,
            groups.empty() ? " row(s)" : " group(s)",
            ", but each of its two values needs at least ", kLeastUnits, ".");
  }
}

void RefuseCopies(const Sample& sample, const Vector& treatment) {
  const Vector shares = sample.weights / sample.weights.sum();
  const Moments own = WeightedMoments(treatment, shares);
  const Vector products =
      WeightedProduct(sample.x, shares, Vector((treatment.array() - own.mean) / own.deviation));
  for (Index j = 0; j < products.size(); ++j) {
    const double deviation = WeightedMoments(sample.x.col(j), shares).deviation;
    Require(std::abs(products(j)) <= kCopy * deviation + 1e-9, "Column ", sample.frame.columns[j],
            " of X copies the treatment, but X must hold only what was known before it was given.",
            " Drop that column. (Each indicator of a category counts as a column.)");
  }
}

void CheckPropensity(const Study& study, const Indices& groups) {
  const Vector& known = study.propensity;
  if (study.has_arms()) {
    const double worst = known.minCoeff() <= 0 ? known.minCoeff() : known.maxCoeff();
    Require(worst > 0 && worst < 1, "propensity holds ", worst,
            ", but the chance of being treated must be above 0 and below 1.");
  }
  Vector surprises = study.weights.cwiseProduct(study.treatment - known);
  if (!groups.empty()) surprises = GroupSums(surprises, groups);
  Require(
      std::abs(surprises.sum()) <= kMostImbalance * surprises.norm(), "propensity is ",
      surprises.sum() > 0 ? "below" : "above", " the treatment by ",
      std::round(std::abs(surprises.sum()) / surprises.norm()),
      " standard errors, but must be its mean at each row: with arms, the chance of the second.");
}

}  // namespace

Study::Study(const Data& data, const EffectOptions& options, Context& context) {
  RequireTarget(data);
  CheckSchema(data.schema());
  Require(options.sample_rows >= kLeastRows, "sample_rows is ", options.sample_rows,
          ", but must be at least ", kLeastRows, ".");
  Survey survey = SurveyData(data, kLeastRows, context, {"group", "treatment", "propensity"});
  SampleOptions sampling;
  sampling.most_rows = std::min(
      options.sample_rows, std::max(kMostSampleValues / data.schema().features, kLeastSampleRows));
  sampling.least_rows = kLeastRows;
  sampling.seed = options.seed;
  const CleanSample sample = DrawCleanSample(data, survey, sampling, context, FarSearch::kInputs);
  const Frame& frame = sample.frame;
  diagnostics.push_back(sample.note);
  if (!sample.whole) {
    diagnostics.push_back({"effect_sample",
                           Join("The effect was estimated from ", sampling.most_rows, " of the ",
                                survey.rows, " rows, drawn at random. sample_rows limits them."),
                           {static_cast<double>(sampling.most_rows)}});
  }

  const Vector given = sample.extras.at("treatment");
  Require(given.allFinite(), "treatment holds NaN or infinity, but must be finite.");
  const Vector doses = Levels(given, sample.weights).values;
  Require(doses.size() > 1, "treatment is ", doses(0),
          " in every row, but an effect needs two arms, or doses that differ.");
  RefuseCopies(sample, given);
  Indices order = Range(sample.count());
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return given(a) < given(b); });
  static_cast<Rows&>(*this) = sample.Take(order);
  x = Matrix(frame.Expand(frame.scale.asDiagonal() * x.transpose()).colwise() + frame.mean)
          .transpose();
  treatment = extras.extract("treatment").mapped();
  if (data.schema().propensity) propensity = extras.extract("propensity").mapped();
  Require(propensity.allFinite(), "propensity holds NaN or infinity, but must be finite.");

  const Indices groups = GroupsOf(*this);
  Require(CountGroups(groups, count()) >= 2 * kLeastUnits, "groups has ",
          CountGroups(groups, count()), " distinct value(s), but an effect needs at least ",
          2 * kLeastUnits, ".");
  if (doses.size() == 2) {
    arms = doses;
    treatment = (treatment.array() == arms(1)).cast<double>();
    RequireBothLevels("treatment", treatment, arms, groups);
  } else {
    const Moments dose = WeightedMoments(treatment, weights / weights.sum());
    treatment = (treatment.array() - dose.mean) / dose.deviation;
    propensity = (propensity.array() - dose.mean) / dose.deviation;
    unit /= dose.deviation;
  }
  if (!has_arms() && doses.size() <= kFewDoses) {
    diagnostics.push_back({"few_doses",
                           Join("The treatment's ", doses.size(),
                                " values were read as doses, so the effect is a slope. If they",
                                " name arms, fit to two of them at a time."),
                           {static_cast<double>(doses.size())}});
  }
  if (propensity.size() > 0) CheckPropensity(*this, groups);

  unit *= frame.y_scale(0);
  y.array() += frame.y_mean(0) / frame.y_scale(0);
  const Vector outcomes = Levels(y, weights).values;
  if (outcomes.size() > 2) return;
  classes = 2;
  y = (y.array() == outcomes(1)).cast<double>();
  unit *= outcomes(1) - outcomes(0);
  RequireBothLevels("y", y, frame.y_scale(0) * outcomes, groups);
}

}  // namespace lsgdr::effect
