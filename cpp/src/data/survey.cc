#include "data/survey.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "data/pass.h"
#include "runtime/require.h"
#include "statistics/weighted.h"

namespace lsgdr {
namespace {

// The rows of the array "columns", which has a column for each of x's and then each of y's.
enum Statistic : char { kMean, kDeviation, kLeast, kMost, kStatistics };

void MergeSurveys(Archive& earlier, const Archive& later) {
  const double total = earlier.Number("weight") + later.Number("weight");
  const double share = later.Number("weight") / total;
  const double rest = earlier.Number("weight") / total;
  const Matrix& b = later.Array("columns");
  Matrix& a = earlier.Sum("columns", kStatistics, b.cols());
  for (Index j = 0; j < a.cols(); ++j) {
    const double gap = b(kMean, j) - a(kMean, j);
    a(kDeviation, j) =
        std::hypot(std::sqrt(rest) * a(kDeviation, j), std::sqrt(share) * b(kDeviation, j),
                   std::sqrt(share * rest) * gap);
    a(kMean, j) += share * gap;
    a(kLeast, j) = std::min(a(kLeast, j), b(kLeast, j));
    a(kMost, j) = std::max(a(kMost, j), b(kMost, j));
  }
  earlier.SetNumber("weight", total);
  earlier.SetNumber("weight_norm",
                    std::hypot(earlier.Number("weight_norm"), later.Number("weight_norm")));
}

struct SurveySums {
  explicit SurveySums(const Archive& /*plan*/) {}

  static void Add(const Block& block, Archive& sums) {
    const double weight = block.weights.sum();
    const Vector shares = block.weights / weight;
    Archive part;
    part.SetNumber("weight", weight);
    part.SetCount("sparse", block.from_sparse ? 1 : 0);
    part.SetNumber("weight_norm", weight * shares.norm());
    Matrix& columns = part.Sum("columns", kStatistics, block.x.cols() + block.y.cols());
    for (Index j = 0; j < columns.cols(); ++j) {
      const auto values = j < block.x.cols() ? block.x.col(j) : block.y.col(j - block.x.cols());
      const Moments moments = WeightedMoments(values, shares);
      columns.col(j) << moments.mean, moments.deviation, values.minCoeff(), values.maxCoeff();
    }
    if (sums.Has("weight")) {
      MergeSurveys(sums, part);
    } else {
      sums = std::move(part);
    }
  }
};

const Pass kSurvey("data.survey", Pass::Make<SurveySums>, MergeSurveys);

void KeepVarying(const Matrix& statistics, const char* name, Indices& columns, Vector& mean,
                 Vector& scale) {
  mean = statistics.row(kMean);
  for (Index j = 0; j < statistics.cols(); ++j) {
    const double size = statistics.col(j).tail(2).cwiseAbs().maxCoeff();
    Require(size <= 1e300, "Column ", j, " of ", name, " reaches ", size,
            ", but values must be at most 1e300 in size.");
    // Values that differ only by rounding, such as 0.3 and 0.1 + 0.2, are one value.
    const double rounding = 4 * std::numeric_limits<double>::epsilon() * size;
    if (statistics(kMost, j) - statistics(kLeast, j) > rounding &&
        statistics(kDeviation, j) > 1e-300) {
      columns.push_back(j);
    }
  }
  scale = TakeRows(statistics.row(kDeviation).transpose(), columns);
}

}  // namespace

void RequireTarget(const Data& data) {
  Require(data.schema().targets > 0, "y is missing, but this method needs a target.");
}

Survey SurveyData(const Data& data, Index least_rows, Context& context,
                  const std::set<std::string>& understood) {
  const Schema& schema = data.schema();
  const Frame identity = IdentityFrame(schema);
  for (const std::string& name : identity.extras) {
    Require(understood.count(name) > 0, "The rows have the extra '", name,
            "', but this method cannot use it.");
  }
  Require(!schema.event || (schema.targets == 1 && schema.classes == 0), "y has ", schema.targets,
          " column(s) and ", schema.classes,
          " classes, but censored times must be one column of numbers.");
  const Archive sums = SumRows(data, identity, 0, kSurvey, {}, context);
  Survey survey;
  survey.frame.extras = identity.extras;
  survey.rows = RowsIn(sums);
  least_rows = std::max<Index>(least_rows, 2);
  Require(survey.rows >= least_rows, "Too few rows: X has ", survey.rows,
          " sample(s) whose weight is not zero, but at least ", least_rows, " are needed.");
  const double weight = sums.Number("weight");
  Require(std::isfinite(weight), "sample_weight sums to ", weight, ", but its sum must be finite.");
  survey.sparse = sums.Count("sparse") == 1;
  survey.effective_rows = std::pow(weight / sums.Number("weight_norm"), 2);

  Frame& frame = survey.frame;
  frame.weight_scale = weight / static_cast<double>(survey.rows);
  const Matrix& statistics = sums.Array("columns", kStatistics, schema.features + schema.targets);
  KeepVarying(statistics.leftCols(schema.features), "X", frame.columns, frame.mean, frame.scale);
  KeepVarying(statistics.rightCols(schema.targets), "y", frame.y_columns, frame.y_mean,
              frame.y_scale);
  Require(schema.targets == 0 || !frame.y_columns.empty(), "y is constant",
          schema.classes > 0 ? " (it has only one class)" : "",
          ", but must take at least two values.");
  Require(!frame.columns.empty(), "Every column of X is constant, but at least one must vary.");
  if (!StandardisesTarget(schema)) {
    frame.y_mean.setZero();
    frame.y_scale.setOnes();
  }
  return survey;
}

}  // namespace lsgdr
