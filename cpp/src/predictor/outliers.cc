#include "predictor/outliers.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "predictor/curved.h"
#include "predictor/linear.h"
#include "statistics/levels.h"

namespace lsgdr::predictor {
namespace {

// Outliers are at most one row in this many. The tail is measured on as many again, or the second.
constexpr Index kOutlierRarity = 20;
constexpr Index kLeastTailRows = 10;
// The nearest outlier lies this many times as far from the median as any other row. A few grades
// have gaps by nature, so there it takes the second.
constexpr double kOutlierGap = 2;
constexpr double kGradeGap = 10;
constexpr Index kFewGrades = 10;
// A Pareto tail gives such a gap with a chance of exp(-this). No tail is taken to be lighter than
// the second, which is that of a normal law.
constexpr double kGapSurprise = 9;
constexpr double kLightestTail = 0.15;
// Far rows are an effect if held-out predictions go this share of the way to them.
constexpr double kExplainedShare = 0.1;

// The distance from the median beyond which rows are outliers, or infinity.
double ReachOf(Vector distances, Index distinct) {
  std::sort(distances.begin(), distances.end(), std::greater<>());
  const Index most = std::max<Index>(distances.size() / kOutlierRarity, 1);
  const Index tail = std::max(most, kLeastTailRows);
  // Where most rows share one value, as in claims, the far ones are all that there is to predict.
  if (2 * (most + tail) > distances.size() || !(distances(distances.size() / 2) > 0))
    return INFINITY;
  for (Index far = most; far > 0; --far) {
    const double ratio = distances(far - 1) / distances(far);
    if (ratio < (distinct - far <= kFewGrades ? kGradeGap : kOutlierGap)) continue;
    // Hill's estimate, and Renyi's law of the spacings.
    const double index =
        (distances.segment(far, tail) / distances(far + tail)).array().log().mean();
    if (static_cast<double>(far) * std::log(ratio) > kGapSurprise * std::max(index, kLightestTail))
      return distances(far) * std::sqrt(std::min(ratio, kGradeGap));
  }
  return INFINITY;
}

bool AreExplained(const Data& data, const Problem& problem, Index target, double median,
                  double reach) {
  Sample one = problem.sample;
  one.y = one.y.col(target).eval();
  Problem alone(one, kAuto, problem.seed, problem.context);
  alone.inputs = problem.inputs;
  const Vector held_out = SuitsCurves(alone)
                              ? TryCurves(alone, 1).held_out.col(0).eval()
                              : FitLinear(data, problem).fitted.held_out.col(target).eval();
  const Eigen::ArrayXd deviations = problem.checked_targets.col(target).array() - median;
  const Eigen::ArrayXd far = (deviations.abs() > reach).select(deviations, 0);
  return (far * (held_out.array() - held_out.mean())).sum() > kExplainedShare * far.square().sum();
}

}  // namespace

Matrix OutlierFences(const Data& data, const Sample& sample, const std::vector<Indices>& inputs,
                     std::uint64_t seed, Context& context) {
  const Frame& frame = sample.frame;
  Matrix fences = Eigen::Vector2d(-1e301, 1e301).replicate(1, sample.y.cols());
  bool any = false;
  for (Index t = 0; t < sample.y.cols(); ++t) {
    const Levels levels(sample.y.col(t), sample.weights);
    const double median = Median({sample.y.col(t).begin(), sample.y.col(t).end()});
    const double reach = ReachOf((sample.y.col(t).array() - median).abs(), levels.values.size());
    if (std::isinf(reach)) continue;
    Problem problem(sample, kAuto, seed, context);
    problem.inputs = inputs;
    if (AreExplained(data, problem, t, median, reach)) continue;
    fences.col(t) = frame.y_mean(frame.y_columns[t]) +
                    frame.y_scale(t) * Eigen::Array2d(median - reach, median + reach);
    any = true;
  }
  return any ? fences : Matrix();
}

}  // namespace lsgdr::predictor
