#include "predictor/wide.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "predictor/least_squares.h"

namespace lsgdr::predictor {
namespace {

// A larger support is represented by the directions alone.
constexpr Index kMostColumns = 512;
constexpr Index kMostRows = 32768;

// Collects the table's rows at the plan's positions, which ascend.
class NarrowRows {
 public:
  explicit NarrowRows(const Archive& plan)
      : plan_(plan), inputs_(plan.IndicesBelow("inputs", plan.Array("directions").rows())) {}

  void Add(const Block& block, Archive& sums) const {
    const Matrix& slopes = plan_.Array("fold_slopes");
    const Matrix& directions = plan_.Array("directions");
    const auto inputs = static_cast<Index>(inputs_.size());
    const Index targets = slopes.cols() / kLinearFolds;
    Matrix x(block.count(), inputs + directions.cols() + targets);
    x.leftCols(inputs) = Inputs(block);
    x.middleCols(inputs, directions.cols()) = block.Times(directions);
    const Matrix predictions = block.Times(slopes);
    const Indices folds = FoldsOf(block, plan_.Array("probe"));
    const auto positions = plan_.Array("positions").col(0);
    Indices rows;
    for (Index i = 0; i < block.count(); ++i) {
      x.row(i).tail(targets) = predictions.row(i).segment(folds[i] * targets, targets);
      if (std::binary_search(positions.begin(), positions.end(), block.first_row + i))
        rows.push_back(i);
    }
    sums.Set("rows." + std::to_string(block.first_row),
             Rows{x, block.y, block.weights, block.classes, block.extras}.Take(rows).Pack());
  }

 private:
  Matrix Inputs(const Block& block) const {
    if (block.centre.size() == 0) return TakeColumns(block.x, inputs_);
    Matrix x = -TakeRows(block.centre, inputs_).transpose().replicate(block.count(), 1);
    for (const Block::Entry& entry : block.entries) {
      const auto found = std::lower_bound(inputs_.begin(), inputs_.end(), entry.column);
      if (found != inputs_.end() && *found == entry.column)
        x(entry.row, found - inputs_.begin()) += entry.value;
    }
    return x;
  }

  const Archive& plan_;
  Indices inputs_;
};

const Pass kNarrowRows("predictor.narrow", Pass::Make<NarrowRows>);

// The columns of x are standardised, and y is in the caller's units.
Rows CollectTable(const Data& data, const Survey& survey, Archive plan, Index width,
                  std::uint64_t seed, Context& context) {
  Schema schema = data.schema();
  schema.features = width;
  const Frame plain = IdentityFrame(schema);
  Frame frame = survey.frame;
  frame.y_columns = plain.y_columns;
  frame.y_mean = plain.y_mean;
  frame.y_scale = plain.y_scale;
  const Index count = std::min(survey.rows, kMostRows);
  plan.SetIndices("positions", Random(seed, 0x3a).Subset(survey.rows, count));
  plan.SetCount(kProductsOnly, 1);
  const Archive parts = SumRows(data, frame, survey.rows, kNarrowRows, std::move(plan), context);
  Matrix packed(0, Rows::PackedColumns(plain));
  Index filled = 0;
  for (const auto& [name, part] : parts.arrays()) {
    if (name.rfind("rows.", 0) != 0) continue;
    if (filled + part.rows() > packed.rows())
      packed.conservativeResize(std::max(count, filled + part.rows()), Eigen::NoChange);
    packed.middleRows(filled, part.rows()) = part;
    filled += part.rows();
  }
  return Rows::Unpack(packed, Range(filled), plain, schema.classes);
}

}  // namespace

Narrowed Narrow(const Data& data, const Survey& survey, const Findings& findings, bool with_linear,
                std::uint64_t seed, Context& context) {
  const Frame& frame = survey.frame;
  Indices inputs = findings.Supported(frame.columns);
  const bool projects = findings.dense || static_cast<Index>(inputs.size()) > kMostColumns;
  if (projects) inputs.clear();
  const Matrix directions =
      frame.scale.asDiagonal() *
      TakeColumns(findings.components.topRows(projects ? findings.components.rows() : 0),
                  frame.columns)
          .transpose();
  const Vector probe = FoldProbe(frame.scale.size(), seed);
  const Matrix none(probe.size(), 0);
  const PartialLeastSquares linear = with_linear
                                         ? FitPartialLeastSquares(data, survey, probe, context)
                                         : PartialLeastSquares{none, none};
  const auto kept = static_cast<Index>(inputs.size());
  const Index k = directions.cols();
  const Index width = kept + k + linear.slopes.cols();
  Archive plan;
  plan.SetIndices("inputs", inputs);
  plan.Set("directions", directions);
  plan.Set("fold_slopes", linear.fold_slopes);
  plan.Set("probe", probe);

  Narrowed narrowed{CollectTable(data, survey, std::move(plan), width, seed, context),
                    {},
                    {},
                    linear.slopes.cols(),
                    findings};
  for (Index j = 0; j < kept; ++j) {
    narrowed.columns.push_back(frame.columns[inputs[j]]);
    auto column = narrowed.table.x.col(j);
    column = frame.mean(narrowed.columns[j]) + frame.scale(inputs[j]) * column.array();
  }
  Matrix products(probe.size(), width - kept);
  products.leftCols(k) = directions;
  products.rightCols(linear.slopes.cols()) = linear.slopes;
  narrowed.projection = frame.Expand(products.array().colwise() / frame.scale.array()).transpose();
  Matrix& components = narrowed.findings.components;
  components.setZero(components.rows(), width);
  components.leftCols(kept) = TakeColumns(findings.components, narrowed.columns);
  components.block(0, kept, k, k).setIdentity();
  narrowed.findings.support.setZero(width);
  narrowed.findings.support.head(kept).setOnes();
  narrowed.findings.products = width - kept;
  return narrowed;
}

Trial LinearTrial(const Narrowed& narrowed, const Survey& survey, const Problem& problem) {
  const Frame& frame = problem.sample.frame;
  const Index targets = problem.targets.cols();
  const Indices& all = survey.frame.y_columns;
  const Matrix columns =
      frame.Expand(Matrix(frame.scale.asDiagonal())).bottomRows(narrowed.predictions);
  Matrix directions = columns.topRows(targets);
  for (Index t = 0; t < targets && problem.family.measured; ++t) {
    const Index place = std::find(all.begin(), all.end(), frame.y_columns[t]) - all.begin();
    directions.row(t) = survey.frame.y_scale(place) / frame.y_scale(t) * columns.row(place);
  }
  Matrix weights = Matrix::Zero(1 + targets, targets);
  weights.bottomRows(targets).setIdentity();
  Term term = Term::Linear(std::move(directions), std::move(weights));
  Matrix held_out = term.Values(TakeRows(problem.sample.x, problem.checked).transpose());
  return {kLinear, {std::move(term), std::move(held_out)}, 1};
}

}  // namespace lsgdr::predictor
