// The two fits: checks, reduction and the sample.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "lsgdr/adaptive.h"
#include "lsgdr/predictor.h"
#include "predictor/blend.h"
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
  if (varying > kMostInputs && survey.rows > kSmallValues / varying) {
    const auto unused = [&](Index column) { return reduction.summary().support(column) == 0; };
    columns.erase(std::remove_if(columns.begin(), columns.end(), unused), columns.end());
  }
  const Sample sample = Draw(data, survey, std::move(columns), options.seed, context);
  Archive model = reduction.archive();
  model.SetText("kind", Kind("sdr", data));
  const Problem problem(sample, options.centres, options.seed, context);
  FitBlend(data, problem, Candidates(problem, reduction, varying, options.metric),
           !reduction.summary().dependent, model);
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
           {OnAllInputs(sample, options.learn_scales)}, false, model);
  return Predictor(Model(std::move(model)));
}

}  // namespace lsgdr
