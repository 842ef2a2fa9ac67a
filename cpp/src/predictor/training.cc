#include "predictor/training.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "curves/index_model.h"
#include "data/far_rows.h"
#include "data/prior_scale.h"
#include "learning/target_features.h"
#include "predictor/linear.h"
#include "predictor/outliers.h"
#include "runtime/require.h"
#include "statistics/importances.h"
#include "target/counts.h"

namespace lsgdr::predictor {
namespace {

// The sample is as long as this allows, but no shorter than the second.
constexpr Index kMostSampleValues = Index{3} << 20;
constexpr Index kLeastSampleRows = 512;
// Data with more columns than kLargestGram is held only if it has at most this many values.
constexpr Index kMostWideValues = Index{1} << 23;
// The families are compared on at most this many rows and columns, and at least the third.
constexpr Index kComparedRows = 2000;
constexpr Index kComparedColumns = 400;
constexpr Index kLeastComparedRows = 30;

Indices NumbersOf(ConstMatrixView inputs) {
  const Matrix numbers = ToEigen(inputs);
  return {numbers.data(), numbers.data() + numbers.size()};
}

Vector TargetOf(const Sample& sample) {
  return sample.frame.y_mean(sample.frame.y_columns[0]) +
         sample.frame.y_scale(0) * sample.y.col(0).array();
}

// Of one curved index, less its degrees of freedom.
double PenalisedLikelihood(Rows rows, std::vector<Indices> inputs, std::uint64_t seed) {
  const curves::Setting setting(std::move(rows), std::move(inputs), seed);
  curves::IndexModel model(setting, TargetTypeOf(setting.rows.schema()).MeanFamily(setting.rows));
  model.AddIndex();
  model.Fit();
  return LogLikelihoods(model.link(), model.z(), setting.rows).dot(setting.rows.weights) -
         model.freedom();
}

}  // namespace

bool CanHold(const Survey& survey) {
  const Index inputs = survey.frame.scale.size();
  return inputs <= kLargestGram ||
         (survey.rows <= kLargestGram && survey.rows <= kMostWideValues / inputs);
}

SampleOptions SamplingFor(const Data& data, const Survey& survey, std::uint64_t seed) {
  const Index inputs = survey.frame.scale.size();
  const Index width = inputs + std::max(data.schema().targets, data.schema().classes / 4);
  SampleOptions sampling;
  sampling.most_rows = std::clamp(kMostSampleValues / width, kLeastSampleRows,
                                  data.schema().group ? kMostGroupedRows : kMostSampleRows);
  if (CanHold(survey)) sampling.most_rows = std::max(sampling.most_rows, kLargestGram);
  sampling.least_rows = 2;
  sampling.seed = seed;
  return sampling;
}

Training::Training(const Data& data, TargetFamily family, ConstMatrixView inputs,
                   std::uint64_t seed, Context& context)
    : data_(data), input_of_column_(NumbersOf(inputs)), seed_(seed), context_(context) {
  const Schema& schema = data.schema();
  Require(
      input_of_column_.empty() || static_cast<Index>(input_of_column_.size()) == schema.features,
      "inputs is ", inputs.rows, " x ", inputs.cols, ", but must be ", schema.features,
      " x 1 to match X.");
  const bool named = family != TargetFamily::kAuto && family != TargetFamily::kGaussian;
  Require(!(named || schema.exposure) || (schema.targets == 1 && schema.classes == 0), "y has ",
          schema.targets, " column(s) and ", schema.classes,
          " classes, but with an exposure or a family of counts it must be one column of numbers.");
  Require(!schema.exposure || family != TargetFamily::kGaussian,
          "family is 'gaussian', but with an exposure it must be 'auto', 'poisson', "
          "'negative_binomial' or 'tweedie'.");
  if (named && !schema.exposure) data_ = WithUnitExposure(data, context);
  Read();
  if (!CanHold(survey_)) return;

  const auto remove = [&](const FarRows& far, Diagnostic note) {
    if (far.empty()) return;
    diagnostics_.push_back(std::move(note));
    Use(far.Removed(data_, context));
  };
  const FarRows far(data_, survey_, sample(), context, FarSearch::kInputs);
  remove(far, far.Describe());
  if (family == TargetFamily::kAuto && FamilyOf(schema).link == LinkFunction::kIdentity) {
    const Matrix fences =
        OutlierFences(data_, sample(), InputsAmong(sample().frame.columns), seed, context);
    if (fences.size() > 0) {
      const FarRows outliers(data_, survey_, fences, context);
      Diagnostic note = outliers.Describe();
      note.code = "outliers";
      note.sentence =
          Join("Set aside ", note.figures[0],
               " row(s) whose y lies far beyond all others, for no reason that X shows: {cells}. "
               "If such values are real, name a family, which keeps every row.");
      remove(outliers, std::move(note));
    }
    if (PrefersCounts()) Use(WithUnitExposure(data_, context));
  }
  Require(family == TargetFamily::kTweedie || !named || AreCounts(sample().y.col(0)),
          "y holds fractions, but family='poisson' and 'negative_binomial' need whole numbers. For "
          "amounts, use 'tweedie'.");
}

void Training::Read() {
  sample_.reset();
  survey_ = SurveyData(data_, kLeastRows, context_, {"group", "exposure"});
}

void Training::Use(Data data) {
  data_ = std::move(data);
  Read();
}

void Training::Warp(const Matrix& warps) { Use(WarpedData(data_, warps, context_)); }

const Sample& Training::sample() {
  if (sample_) return *sample_;
  Sample& sample =
      sample_.emplace(DrawSample(data_, survey_, SamplingFor(data_, survey_, seed_), context_));
  for (Index j = 0; j < sample.x.cols(); ++j) {
    const double scale = PriorScale(sample.x.col(j), sample.weights);
    sample.x.col(j) /= scale;
    sample.frame.scale(j) *= scale;
  }
  return sample;
}

std::vector<Indices> Training::InputsAmong(const Indices& columns) const {
  return ColumnsOfInputs(input_of_column_, columns);
}

// Whole numbers from 0 up are counts if a law of counts makes them likelier than a normal law does.
// On long data a row outside the sample could still be none, so there the family must be named.
bool Training::PrefersCounts() {
  const Sample& all = sample();
  if (data_.schema().targets != 1 || !all.whole || all.x.cols() > kComparedColumns ||
      all.count() < kLeastComparedRows)
    return false;
  const Vector y = TargetOf(all);
  const Vector counts = y.array().round();
  if (counts.minCoeff() != 0 || counts.isZero() || (y - counts).cwiseAbs().maxCoeff() > 1e-9)
    return false;
  const Indices picked = Random(seed_, 0xfa).Subset(all.count(), kComparedRows);
  Rows rows = all.Take(picked);
  const std::vector<Indices> inputs = InputsAmong(all.frame.columns);
  const double independent = curves::WithIndependentWeights(rows).weights.sum();
  const double normal = PenalisedLikelihood(rows, inputs, seed_) -
                        independent * std::log(std::sqrt(2 * kPi) * all.frame.y_scale(0));
  rows.y = TakeRows(counts, picked);
  rows.extras["exposure"].setOnes(rows.count(), 1);
  const double own = curves::WithIndependentWeights(rows).weights.sum();
  return PenalisedLikelihood(std::move(rows), inputs, seed_) / own > normal / independent;
}

}  // namespace lsgdr::predictor
