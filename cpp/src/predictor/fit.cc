// From the data to the candidate metrics.
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "data/table.h"
#include "lsgdr/adaptive.h"
#include "lsgdr/predictor.h"
#include "predictor/blend.h"
#include "predictor/knob.h"
#include "predictor/ridge.h"
#include "runtime/require.h"

namespace lsgdr {
namespace predictor {
namespace {

constexpr Index kLeastRows = 5;
// The sample is as long as these allow, but no shorter than the last.
constexpr Index kMostSampleRows = 32768;
constexpr Index kMostSampleValues = Index{3} << 20;
constexpr Index kLeastSampleRows = 512;
// Wider data gets no term on all inputs, unless it is small.
constexpr Index kMostInputs = 2000;
constexpr Index kSmallValues = Index{1} << 20;
constexpr Index kMostClasses = 1000;

void CheckOptions(const Data& data, Index centres) {
  RequireTarget(data);
  Require(centres == kAuto || centres >= 1, "n_centers is ", centres,
          ", but must be at least 1, or automatic.");
  Require(data.schema().classes <= kMostClasses, "y has ", data.schema().classes,
          " classes, but may have at most ", kMostClasses, ". Use a regressor for numbers.");
}

void CheckMemory(const Data& data, const Survey& survey, Index centres) {
  const auto count = static_cast<double>(
      std::min({centres == kAuto ? kMostAutoCentres : centres, survey.rows, kMostSampleRows}));
  const auto outputs = static_cast<double>(std::max(data.schema().targets, data.schema().classes));
  RequireMemory(count * (8 * count + 4096) + 40 * count * outputs, "n_centers=", count, " with ",
                outputs, " output(s)");
}

Sample Draw(const Data& data, const Survey& survey, Indices columns, std::uint64_t seed,
            Context& context) {
  const Index width = static_cast<Index>(columns.size()) +
                      std::max(data.schema().targets, data.schema().classes / 4);
  SampleOptions sampling;
  sampling.most_rows = std::clamp(kMostSampleValues / width, kLeastSampleRows, kMostSampleRows);
  sampling.least_rows = 2;
  sampling.seed = seed;
  sampling.columns = std::move(columns);
  return DrawSample(data, survey, sampling, context);
}

Indices Supported(const AdaptiveModel& reduction, const Indices& columns) {
  Indices positions;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (reduction.summary().support(columns[j]) != 0) positions.push_back(static_cast<Index>(j));
  }
  return positions;
}

// The directions in the sample's units, scaled so that each coordinate has variance 1.
Matrix Directions(const Projection& reduction, const Sample& sample) {
  const Matrix directions =
      TakeColumns(reduction.components(), sample.frame.columns) * sample.frame.scale.asDiagonal();
  const Vector variances = Multiply(Multiply(directions, sample.x.transpose()).cwiseAbs2(),
                                    sample.weights / sample.weights.sum());
  Indices varying;
  for (Index c = 0; c < variances.size(); ++c) {
    if (variances(c) > 1e-12) varying.push_back(c);
  }
  return TakeRows(variances.cwiseMax(1e-12).cwiseSqrt().cwiseInverse().asDiagonal() * directions,
                  varying);
}

std::vector<Candidate> Candidates(const AdaptiveModel& reduction, const Sample& sample,
                                  Index varying, Metric metric) {
  const Indices support = Supported(reduction, sample.frame.columns);
  const auto used = static_cast<Index>(support.size());
  const bool has_all = sample.x.cols() == varying;
  // The best of many noise inputs fits as well as about 2 log(their number) parameters would.
  const double selection = Knob("SEL", 1) * static_cast<double>(used) *
                           std::log(static_cast<double>(varying) / std::max<double>(used, 1));
  std::vector<Candidate> candidates;
  const Matrix directions = Directions(reduction, sample);
  const Index k = directions.rows();
  if (metric != Metric::kInputs && k > 0) {
    candidates.push_back(
        {kReduced, {{}, directions}, true, selection + static_cast<double>(k * (used - k))});
  }
  if (metric == Metric::kReduced) return candidates;
  if (used > 0 && (!has_all || Knob("FEW", 4) * used <= varying)) {
    candidates.push_back({kSelected, {support, {}}, true, selection});
  }
  if (has_all) candidates.push_back({kInputs, {Range(varying), {}}});
  return candidates;
}

std::string Kind(const char* family, const Data& data) {
  return family + std::string(data.schema().classes > 0 ? "_classifier" : "_regressor");
}

}  // namespace
}  // namespace predictor

Predictor Fit(const Data& data, const SdrPredictorOptions& options, const Execution& execution) {
  using namespace predictor;
  CheckOptions(data, options.centres);
  Context context(execution);
  context.Stage(0.02);
  const Survey survey = SurveyData(data, kLeastRows, context);
  CheckMemory(data, survey, options.centres);
  context.Stage(0.4);
  AdaptiveOptions reducing;
  reducing.components = options.components;
  reducing.seed = options.seed;
  const AdaptiveModel reduction = Fit(data, reducing, context.Nested());

  Indices columns = survey.frame.columns;
  const auto varying = static_cast<Index>(columns.size());
  if (options.metric == Metric::kReduced ||
      (varying > kMostInputs && survey.rows > kSmallValues / varying)) {
    const auto unused = [&](Index column) { return reduction.summary().support(column) == 0; };
    columns.erase(std::remove_if(columns.begin(), columns.end(), unused), columns.end());
  }
  const Sample sample = Draw(data, survey, std::move(columns), options.seed, context);
  Archive model = reduction.archive();
  model.SetText("kind", Kind("sdr", data));
  FitBlend(data, Problem(sample, options.centres, options.seed, context),
           Candidates(reduction, sample, varying, options.metric), !reduction.summary().dependent,
           model);
  return Predictor(Model(std::move(model)));
}

Predictor Fit(const Data& data, const KernelPredictorOptions& options, const Execution& execution) {
  using namespace predictor;
  CheckOptions(data, options.centres);
  Context context(execution);
  context.Stage(0.05);
  const Survey survey = SurveyData(data, kLeastRows, context);
  CheckMemory(data, survey, options.centres);
  const Sample sample = Draw(data, survey, survey.frame.columns, options.seed, context);
  Archive model = NewModel(Kind("kernel", data), data.schema().features);
  FitBlend(data, Problem(sample, options.centres, options.seed, context),
           {{kInputs, {Range(sample.x.cols()), {}}, options.learn_scales}}, false, model);
  return Predictor(Model(std::move(model)));
}

}  // namespace lsgdr
