#include "data/far_rows.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/require.h"

namespace lsgdr {
namespace {

// A gap is wide at this many times the range of the values within it. Among many columns or few
// values, such gaps come by chance, so they must be wider.
constexpr double kWideGap = 10;
constexpr double kWiderGap = 300;
// These count the values that differ from the median.
constexpr Index kFewValues = 20;
constexpr Index kTooFewValues = 5;
// Far rows are at most one in this many. More are a part of the data.
constexpr Index kRarity = 10;
constexpr Index kMostFenceRows = 20000;
constexpr std::size_t kMostNamedCells = 3;

struct Fence {
  double least;
  double most;
  bool crossed;
};

// Grows the middle of the values outwards until a wide gap stops it on both sides.
Fence FenceOf(Vector values, double wide_gap) {
  std::sort(values.begin(), values.end());
  const Index last = values.size() - 1;
  const auto ties = std::count(values.begin(), values.end(), values(last / 2));
  Index low = std::min(std::max<Index>(values.size() / kRarity, 1), last / 2);
  Index high = last - low;
  for (;;) {
    const Index varied = high - low + 1 - ties;
    const double reach = varied < kTooFewValues ? INFINITY
                                                : (varied < kFewValues ? kWiderGap : wide_gap) *
                                                      (values(high) - values(low));
    const double below = low > 0 ? values(low) - values(low - 1) : INFINITY;
    const double above = high < last ? values(high + 1) - values(high) : INFINITY;
    const bool all = low == 0 && high == last;
    if (all || std::min(below, above) > reach)
      return {std::max(values(low) - reach, -1e301), std::min(values(high) + reach, 1e301), !all};
    if (below < above) {
      --low;
    } else {
      ++high;
    }
  }
}

// The indicator of a label holds its mean where the label is missing. If that is small, the 1s look
// far from it.
bool IsFilledIndicator(const Vector& values) {
  const Eigen::ArrayXd others = (values.array() == 1).select(0, values);
  const double fill = others.maxCoeff();
  return fill < 1 && (others == 0 || others == fill).all();
}

Matrix Cells(const Block& block) {
  Matrix cells(block.count(), block.x.cols() + block.y.cols());
  cells.leftCols(block.x.cols()) = block.x;
  cells.rightCols(block.y.cols()) = block.y;
  return cells;
}

// Each block's part goes into an array of its own, so that adding sums only gathers them.
std::string PartName(const Block& block) { return "part." + std::to_string(block.first_row); }

Matrix JoinParts(const Archive& sums, Index columns) {
  Index rows = 0;
  for (const auto& [name, part] : sums.arrays())
    rows += name.rfind("part.", 0) == 0 ? part.rows() : 0;
  Matrix joined(rows, columns);
  for (const auto& [name, part] : sums.arrays()) {
    if (name.rfind("part.", 0) == 0) joined.middleRows(rows -= part.rows(), part.rows()) = part;
  }
  return joined;
}

class SpacedRows {
 public:
  explicit SpacedRows(const Archive& plan) : stride_(plan.Count("stride", 1)) {}

  void Add(const Block& block, Archive& sums) const {
    Indices rows;
    for (Index i = 0; i < block.count(); ++i) {
      if ((block.first_row + i) % stride_ == 0) rows.push_back(i);
    }
    if (!rows.empty()) sums.Set(PartName(block), TakeRows(Cells(block), rows));
  }

 private:
  Index stride_;
};

// The position, column and value of each row's first cell outside the fences.
class CrossingCells {
 public:
  explicit CrossingCells(const Archive& plan) : fences_(plan.Array("fences", 2)) {}

  void Add(const Block& block, Archive& sums) const {
    const Matrix cells = Cells(block);
    std::vector<double> found;
    for (Index i = 0; i < cells.rows(); ++i) {
      Index j = 0;
      while (j < cells.cols() && cells(i, j) >= fences_(0, j) && cells(i, j) <= fences_(1, j)) ++j;
      if (j == cells.cols()) continue;
      found.insert(found.end(),
                   {static_cast<double>(block.first_row + i), static_cast<double>(j), cells(i, j)});
    }
    if (found.empty()) return;
    sums.Set(PartName(block),
             RowMajor<const double>(found.data(), static_cast<Index>(found.size() / 3), 3));
  }

 private:
  const Matrix& fences_;
};

const Pass kSpacedRows("data.spaced_rows", Pass::Make<SpacedRows>);
const Pass kCrossingCells("data.crossing_cells", Pass::Make<CrossingCells>);

// Those of `columns` that may hold a far value. `deviations` are of all rows, in the sample's
// units.
Indices Suspects(const Sample& sample, const Matrix& values, const Indices& columns,
                 const Vector& deviations, double wide_gap) {
  const Vector shares = sample.weights / sample.weights.sum();
  Indices suspects;
  for (Index j = 0; j < values.cols(); ++j) {
    const double distance = values.col(j).cwiseAbs().dot(shares) / deviations(j);
    // Standardising may have cost the other values all their digits, so the rows must be read
    // again. For long data that is worth it only on stronger signs.
    if (distance < kUsualMeanDistance &&
        (sample.whole || distance < 0.2 || FenceOf(values.col(j), wide_gap).crossed))
      suspects.push_back(columns[j]);
  }
  return suspects;
}

// Rare categories look suspect, and would cost long data two passes. Their moments give them away.
Indices WithoutIndicators(const Frame& frame, const Indices& columns) {
  const Vector deviations = frame.Expand(frame.scale);
  Indices others;
  for (const Index j : columns) {
    const double variance = frame.mean(j) * (1 - frame.mean(j));
    if (!(std::abs(deviations(j) * deviations(j) - variance) < 1e-9 * variance))
      others.push_back(j);
  }
  return others;
}

}  // namespace

bool HasFarValues(Vector values) { return FenceOf(std::move(values), kWiderGap).crossed; }

FarRows::FarRows(const Data& data, const Survey& survey, const Sample& sample, Context& context,
                 FarSearch search)
    : features_(data.schema().features) {
  const Frame& frame = sample.frame;
  const double x_gap = features_ > survey.rows ? kWiderGap : kWideGap;
  Frame raw = IdentityFrame(data.schema());
  raw.columns.clear();
  if (search != FarSearch::kTargets) {
    // The sample may hold fewer columns than the survey.
    const Vector deviations = TakeRows(survey.frame.Expand(survey.frame.scale), frame.columns);
    raw.columns =
        Suspects(sample, sample.x, frame.columns, deviations.cwiseQuotient(frame.scale), x_gap);
  }
  raw.columns = WithoutIndicators(survey.frame, raw.columns);
  raw.y_columns =
      search == FarSearch::kInputs || sample.classes > 0
          ? Indices()
          : Suspects(sample, sample.y, frame.y_columns, Vector::Ones(sample.y.cols()), kWideGap);
  const auto inputs = static_cast<Index>(raw.columns.size());
  const Index count = inputs + static_cast<Index>(raw.y_columns.size());
  if (count == 0) return;
  raw.scale.setOnes(inputs);
  raw.y_scale.setOnes(count - inputs);

  Archive plan;
  const Index stride =
      1 + (survey.rows - 1) / std::min(kMostFenceRows, sample.whole ? survey.rows : sample.count());
  plan.SetCount("stride", stride);
  const Matrix values =
      JoinParts(SumRows(data, raw, survey.rows, kSpacedRows, plan, context), count);
  Matrix& fences = plan.Sum("fences", 2, count);
  bool crossed = stride > 1;
  for (Index j = 0; j < count; ++j) {
    context.Check();
    Fence fence = FenceOf(values.col(j), j < inputs ? x_gap : kWideGap);
    if (IsFilledIndicator(values.col(j))) fence = {fence.least, std::max(fence.most, 1.0), false};
    fences.col(j) << fence.least, fence.most;
    crossed = crossed || fence.crossed;
  }
  if (crossed) FindCells(data, survey, raw, fences, context);
}

FarRows::FarRows(const Data& data, const Survey& survey, const Matrix& fences, Context& context)
    : features_(data.schema().features) {
  Frame raw = IdentityFrame(data.schema());
  raw.columns.clear();
  raw.scale.resize(0);
  raw.y_columns = survey.frame.y_columns;
  raw.y_scale.setOnes(fences.cols());
  FindCells(data, survey, raw, fences, context);
}

void FarRows::FindCells(const Data& data, const Survey& survey, const Frame& raw,
                        const Matrix& fences, Context& context) {
  Archive plan;
  plan.Set("fences", fences);
  const Matrix found = JoinParts(SumRows(data, raw, survey.rows, kCrossingCells, plan, context), 3);
  if (found.rows() > std::max<Index>(survey.rows / kRarity, 1)) return;
  const auto inputs = static_cast<Index>(raw.columns.size());
  const auto column_of = [&](Index j) {
    return j < inputs ? raw.columns[j] : features_ + raw.y_columns[j - inputs];
  };
  fences_ = Eigen::Vector3d(-1e301, 1e301, 0).replicate(1, features_ + data.schema().targets);
  for (Index j = 0; j < fences.cols(); ++j)
    fences_.col(column_of(j)) << fences.col(j), fences.col(j).mean();
  for (const auto cell : found.rowwise()) {
    cells_.push_back(
        {static_cast<Index>(cell(0)), column_of(static_cast<Index>(cell(1))), cell(2)});
  }
  std::sort(cells_.begin(), cells_.end(),
            [](const Cell& a, const Cell& b) { return a.row < b.row; });
  if (data.reader()) CountAbsentRows(data);
}

// A pass numbers only the rows of positive weight.
void FarRows::CountAbsentRows(const Data& data) {
  auto next = cells_.begin();
  Index row = 0;
  Index position = 0;
  data.reader()([&](const Chunk& chunk) {
    for (Index i = 0; i < chunk.x.rows(); ++i, ++row) {
      if (chunk.weights.cols > 0 && chunk.weights(i) == 0) continue;
      if (next != cells_.end() && next->row == position) (next++)->row = row;
      ++position;
    }
  });
}

Data FarRows::Removed(const Data& data, Context& context) const {
  if (!data.reader()) return EditedData(data, data.schema(), RowEdits::kFences, fences_, context);
  return Data::FromChunks(data.schema(), [data, cells = cells_](const Data::Visit& visit) {
    auto next = cells.begin();
    Index first = 0;
    data.reader()([&](Chunk chunk) {
      const Index rows = chunk.x.rows();
      Vector weights = Vector::Ones(rows);
      if (chunk.weights.cols > 0) weights = ToEigen(chunk.weights);
      for (; next != cells.end() && next->row < first + rows; ++next)
        weights(next->row - first) = 0;
      chunk.weights = ViewOf(weights);
      visit(chunk);
      first += rows;
    });
  });
}

Diagnostic FarRows::Describe() const {
  Diagnostic found{
      "far_values",
      Join("Set aside ", cells_.size(),
           " row(s) with a value far beyond all others of its column: {cells}. Correct "
           "such values, or put the column on a logarithmic scale."),
      {static_cast<double>(cells_.size())}};
  for (std::size_t c = 0; c < std::min(cells_.size(), kMostNamedCells); ++c) {
    const auto [row, column, value] = cells_[c];
    const bool in_target = column >= features_;
    found.cells.push_back({row, column - (in_target ? features_ : 0), in_target, value});
  }
  return found;
}

Data WithoutFarInputs(const Data& data, const Survey& survey, const Sample& sample,
                      Context& context, Diagnostic& note) {
  const FarRows far(data, survey, sample, context, FarSearch::kInputs);
  if (far.empty()) return data;
  note = far.Describe();
  return far.Removed(data, context);
}

CleanSample DrawCleanSample(const Data& data, Survey& survey, const SampleOptions& options,
                            Context& context, FarSearch search) {
  CleanSample sample{DrawSample(data, survey, options, context), data, {}};
  Require(sample.effective_rows >= 2,
          "Too few rows: sample_weight or copies are so uneven that the rows count as ",
          sample.effective_rows,
          ", but they must count as at least 2: (sum of weights)^2 / sum of squared weights.");
  const FarRows far(data, survey, sample, context, search);
  if (far.empty()) return sample;
  sample.note = far.Describe();
  sample.data = far.Removed(data, context);
  static_cast<Sample&>(sample) = {};  // So that two samples are never held at once.
  survey = SurveyData(sample.data, options.least_rows, context, survey.frame.extras);
  static_cast<Sample&>(sample) = DrawSample(sample.data, survey, options, context);
  return sample;
}

CleanSample DrawCleanSample(const Data& data, const SampleOptions& options, Context& context) {
  Survey survey = SurveyData(data, options.least_rows, context);
  return DrawCleanSample(data, survey, options, context);
}

}  // namespace lsgdr
