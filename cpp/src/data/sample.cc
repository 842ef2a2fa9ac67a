#include "data/sample.h"

#include <algorithm>
#include <string>
#include <utility>

#include "data/order.h"
#include "linalg/large.h"
#include "runtime/random.h"
#include "runtime/require.h"
#include "statistics/weighted.h"

namespace lsgdr {
namespace {

// Collects the rows at the plan's positions, or all rows if it names none. Each block's go into
// an array of their own, packed, so that adding sums only gathers the arrays.
class ChosenRows {
 public:
  explicit ChosenRows(const Archive& plan)
      : positions_(plan.Array("positions")), projection_(plan.Array("projection")) {}

  void Add(const Block& block, Archive& sums) const {
    const double* end = positions_.data() + positions_.size();
    const double* at =
        std::lower_bound(positions_.data(), end, static_cast<double>(block.first_row));
    Indices rows;
    for (Index i = 0; i < block.x.rows(); ++i) {
      if (positions_.size() == 0) {
        rows.push_back(i);
      } else if (at != end && *at == static_cast<double>(block.first_row + i)) {
        rows.push_back(i);
        ++at;
      }
    }
    if (rows.empty()) return;
    const std::string name = "rows." + std::to_string(block.first_row);
    if (projection_.cols() > 0) {
      sums.Set(name,
               Rows{block.Times(projection_), block.y, block.weights, block.classes, block.extras}
                   .Take(rows)
                   .Pack());
    } else {
      sums.Set(name, static_cast<Index>(rows.size()) == block.count() ? block.Pack()
                                                                      : block.Take(rows).Pack());
    }
  }

 private:
  const Matrix& positions_;
  const Matrix& projection_;
};

const Pass kChosenRows("data.sample", Pass::Make<ChosenRows>);

// Packed rows in the caller's units, with the rows in no particular order.
Matrix CollectRows(const Data& data, const Survey& survey, const Frame& frame, Index count,
                   const SampleOptions& options, Context& context) {
  Archive plan;
  plan.Set("projection", options.projection);
  Frame raw = frame;
  if (options.projection.cols() > 0) {
    raw = survey.frame;
    plan.SetCount(kProductsOnly, 1);
  } else {
    raw.mean.setZero();
    raw.scale.setOnes();
  }
  raw.y_mean.setZero();
  raw.y_scale.setOnes();
  raw.weight_scale = 1;
  plan.SetIndices("positions", count < survey.rows
                                   ? Random(options.seed, 0x5a).Subset(survey.rows, count)
                                   : Indices());
  const Archive parts = SumRows(data, raw, survey.rows, kChosenRows, std::move(plan), context);
  Matrix rows = LargeMatrix(count, Rows::PackedColumns(frame));
  Index filled = 0;
  for (const auto& [name, part] : parts.arrays()) {
    if (name.rfind("rows.", 0) != 0) continue;
    Require(filled + part.rows() <= count,
            "The chunks' positions overlap, but each row must be read once.");
    rows.middleRows(filled, part.rows()) = part;
    filled += part.rows();
  }
  Require(filled == count, "The chunks' positions leave gaps, but each row must be read once.");
  return rows;
}

// Measuring again on the ordered rows makes the frame independent of the rows' original order.
void Remeasure(const Matrix& values, const Vector& shares, const Indices& columns, Vector& mean,
               Vector& scale) {
  for (Index j = 0; j < values.cols(); ++j) {
    const Moments moments = WeightedMoments(values.col(j), shares);
    mean(columns[j]) = moments.mean;
    scale(j) = moments.deviation;
  }
}

}  // namespace

Sample DrawSample(const Data& data, const Survey& survey, const SampleOptions& options,
                  Context& context) {
  Sample sample;
  Frame& frame = sample.frame = survey.frame;
  if (options.columns) {
    frame.scale = TakeRows(frame.Expand(frame.scale, 1), *options.columns);
    frame.columns = *options.columns;
  }
  const Index projected = options.projection.cols();
  if (projected > 0) {
    frame.columns = Range(projected);
    frame.mean.setZero(projected);
    frame.scale.setOnes(projected);
  }
  const Index count = std::min(options.most_rows, survey.rows);
  const Index inputs = frame.scale.size();
  const Index targets = frame.y_scale.size();
  RequireMemory(2 * static_cast<double>(count) * static_cast<double>(Rows::PackedColumns(frame)),
                "Holding ", count, " rows of ", inputs, " columns of X");
  const Index classes = data.schema().classes;
  sample.whole = count == survey.rows;
  {
    const Matrix rows = CollectRows(data, survey, frame, count, options, context);
    // Without columns of x there is no telling copies from ties in y.
    const RowOrder order =
        OrderRows(rows.leftCols(rows.cols() - 1), rows.rightCols(1), classes > 0, inputs > 0);
    static_cast<Rows&>(sample) = Rows::Unpack(rows, order.rows, frame, classes);
    sample.weights = order.weights / order.weights.mean();
  }
  const auto rows = static_cast<double>(sample.count());
  sample.effective_rows = rows * rows / sample.weights.squaredNorm();
  Require(sample.count() >= options.least_rows, "Too few rows: X has ", sample.count(),
          " distinct sample(s), but at least ", options.least_rows, " are needed.");
  Require(targets == 0 ||
              (sample.y.colwise().maxCoeff() - sample.y.colwise().minCoeff()).maxCoeff() > 0,
          "y is constant in the ", count,
          " rows drawn for tuning, but must take at least two values "
          "there. Thin out the rows that have its common value.");
  sample.total_rows = sample.whole ? sample.count() : survey.rows;
  sample.total_effective_rows = sample.whole ? sample.effective_rows : survey.effective_rows;

  if (sample.whole) {
    const Vector shares = sample.weights / rows;
    if (projected == 0) Remeasure(sample.x, shares, frame.columns, frame.mean, frame.scale);
    if (StandardisesTarget(data.schema()))
      Remeasure(sample.y, shares, frame.y_columns, frame.y_mean, frame.y_scale);
  }
  if (!options.standardise) frame.scale.setOnes();
  frame.Standardise(sample.x);
  frame.StandardiseTarget(sample.y);
  return sample;
}

Sample DrawSample(const Data& data, const SampleOptions& options, Context& context) {
  return DrawSample(data, SurveyData(data, options.least_rows, context), options, context);
}

Archive SumRows(const Data& data, const Sample& sample, const Pass& pass, Archive plan,
                Context& context) {
  if (!sample.whole)
    return SumRows(data, sample.frame, sample.total_rows, pass, std::move(plan), context);
  const Data held = sample.AsData();
  return SumRows(held, IdentityFrame(held.schema()), sample.count(), pass, std::move(plan),
                 context);
}

}  // namespace lsgdr
