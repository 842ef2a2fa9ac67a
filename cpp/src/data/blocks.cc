#include "data/blocks.h"

#include <algorithm>
#include <cmath>

#include "data/table.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

// Rows keep their places among those of positive weight, so that workers need not count them again.
constexpr double kFencedWeight = 1e-12;
constexpr double kOpenFence = 1e301;

void RequireCounted(const Matrix& y, const Matrix& exposures, const Indices& rows,
                    Index rows_before) {
  for (Index i = 0; i < y.rows() && y.cols() > 0; ++i) {
    const Index row = rows_before + rows[i];
    Require(exposures(i) >= 0, "exposure is ", exposures(i), " in row ", row,
            ", but must not be negative.");
    Require(y(i, 0) >= 0, "y is ", y(i, 0), " in row ", row,
            ", but counts and amounts must not be negative.");
    Require(exposures(i) > 0 || y(i, 0) == 0, "y is ", y(i, 0), " in row ", row,
            ", but must be 0 where the exposure is.");
  }
}

void RequireCensoredTimes(const Matrix& times, const Matrix& events, const Indices& rows,
                          Index rows_before) {
  for (Index i = 0; i < times.size(); ++i) {
    Require(events(i) == 0 || events(i) == 1, "event holds ", events(i), " in row ",
            rows_before + rows[i], ", but must be 0 or 1.");
    Require(times(i) >= 0, "y holds the time ", times(i), " in row ", rows_before + rows[i],
            ", but times must not be negative.");
  }
}

}  // namespace

RowEdits::RowEdits(const Archive& plan, const Frame& frame)
    : warps(plan, frame.mean.size()),
      unit_exposure(plan.Has(kUnitExposure)),
      rates(plan.Has(kRates)) {
  if (plan.Has(kFences))
    fences = ViewOf(plan.Array(kFences, 3, frame.mean.size() + frame.y_mean.size()));
}

Matrix Block::Times(const Operand& v) const {
  if (centre.size() == 0) return Multiply(x, v);
  Matrix out = -Multiply(centre.transpose(), v).replicate(count(), 1);
  for (Index c = 0; c < v.cols; ++c) {
    for (const Entry& entry : entries) out(entry.row, c) += entry.value * v(entry.column, c);
  }
  return out;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): an Output is a view to write through.
void Block::AddTransposeTimes(const Operand& u, Output out) const {
  if (centre.size() == 0) return AddProduct(out, x.transpose(), u);
  AddProduct(out, centre, Multiply(Vector::Ones(count()).transpose(), u), -1);
  for (Index c = 0; c < u.cols; ++c) {
    for (const Entry& entry : entries) out(entry.column, c) += entry.value * u(entry.row, c);
  }
}

BlockReader::BlockReader(const Chunk& chunk, const Frame& frame, Index classes, Index rows_before,
                         bool products_only, RowEdits edits)
    : chunk_(chunk),
      frame_(frame),
      edits_(edits),
      classes_(classes),
      rows_before_(rows_before),
      keeps_sparse_(products_only && edits.warps.empty() && edits.fences.rows == 0 &&
                    std::holds_alternative<SparseView>(chunk.x.storage())),
      block_rows_(keeps_sparse_
                      ? 1024
                      : std::clamp<Index>((Index{1} << 18) / (frame.scale.size() + 1), 16, 256)) {
  const Index rows = chunk.x.rows();
  Require(chunk.x.cols() == frame.mean.size(), "X has ", chunk.x.cols(), " columns from row ",
          rows_before, " on, but must have ", frame.mean.size(), ".");
  Require(chunk.y.cols == frame.y_mean.size(), "y has ", chunk.y.cols, " columns from row ",
          rows_before, " on, but must have ", frame.y_mean.size(), ".");
  Require(chunk.y.cols == 0 || chunk.y.rows == rows, "y has ", chunk.y.rows, " rows, but X has ",
          rows, ".");
  Require(chunk.weights.cols == 0 || (chunk.weights.rows == rows && chunk.weights.cols == 1),
          "sample_weight is ", chunk.weights.rows, " x ", chunk.weights.cols, ", but must be ",
          rows, " x 1 to match X.");
  for (const ExtraKind& kind : kExtraKinds) {
    const ConstMatrixView values = chunk.extras.*kind.view;
    const Index columns = kind.per_input ? chunk.x.cols() : 1;
    if (kind.view == &Extras::exposure && edits.unit_exposure) continue;
    if (frame.extras.count(kind.name) == 0 && !(kind.view == &Extras::exposure && edits.rates)) {
      Require(values.cols == 0, "A chunk has the extra '", kind.name,
              "', but the schema does not declare it.");
      continue;
    }
    Require(values.rows == rows && values.cols == columns, kind.name, " is ", values.rows, " x ",
            values.cols, ", but must be ", rows, " x ", columns, " to match X.");
  }
  if (!keeps_sparse_) return;
  positions_.assign(chunk.x.cols(), -1);
  for (Index j = 0; j < frame.scale.size(); ++j) positions_[frame.columns[j]] = j;
}

Indices BlockReader::NextRows(Index most) {
  Indices rows;
  for (; cursor_ < chunk_.x.rows() && static_cast<Index>(rows.size()) < most; ++cursor_) {
    const double weight = chunk_.weights.cols == 0 ? 1.0 : chunk_.weights(cursor_);
    Require(std::isfinite(weight) && weight >= 0, "sample_weight is ", weight, " in row ",
            rows_before_ + cursor_, ", but must be finite and not negative.");
    if (weight > 0) rows.push_back(cursor_);
  }
  return rows;
}

void BlockReader::LoadEntries(const Indices& rows, Block& block) const {
  const auto& x = std::get<SparseView>(chunk_.x.storage());
  block.x.resize(static_cast<Index>(rows.size()), 0);
  block.centre = TakeRows(frame_.mean, frame_.columns).cwiseQuotient(frame_.scale);
  block.entries.clear();
  for (Index i = 0; i < block.x.rows(); ++i) {
    RequireFiniteRow(chunk_.x, rows[i], "X", rows_before_ + rows[i]);
    for (Index at = x.row_starts[rows[i]]; at < x.row_starts[rows[i] + 1]; ++at) {
      const Index j = positions_[x.columns[at]];
      if (j >= 0) block.entries.push_back({i, j, x.values[at] / frame_.scale(j)});
    }
  }
}

void BlockReader::Edit(const Indices& rows, Block& block) const {
  const auto fence = [&](Matrix& values, const Indices& columns, Index first) {
    for (Index j = 0; j < values.cols(); ++j) {
      const auto limit = [&](Index part) { return edits_.fences(part, first + columns[j]); };
      for (Index i = 0; i < values.rows(); ++i) {
        if (values(i, j) < limit(0) || values(i, j) > limit(1)) values(i, j) = limit(2);
      }
    }
  };
  if (edits_.fences.rows > 0) {
    // A pass may read few columns, but a row's weight must be the same in all passes.
    for (Index j = 0; j < edits_.fences.cols; ++j) {
      if (edits_.fences(1, j) - edits_.fences(0, j) > kOpenFence) continue;
      for (Index i = 0; i < block.count(); ++i) {
        const Index features = chunk_.x.cols();
        const double value =
            j < features ? CellOf(chunk_.x, rows[i], j) : chunk_.y(rows[i], j - features);
        if (value < edits_.fences(0, j) || value > edits_.fences(1, j))
          block.weights(i) *= kFencedWeight;
      }
    }
    fence(block.x, frame_.columns, 0);
    fence(block.y, frame_.y_columns, chunk_.x.cols());
  }
  edits_.warps.Apply(frame_.columns, block.x);
  if (edits_.unit_exposure) block.extras["exposure"].setOnes(block.count(), 1);
  const auto exposures = block.extras.find("exposure");
  if (exposures == block.extras.end()) return;
  RequireCounted(block.y, exposures->second, rows, rows_before_);
  if (!edits_.rates) return;
  const Vector weights = RateWeights(exposures->second);
  block.y.array().colwise() /= weights.array();
  block.weights.array() *= weights.array();
  block.extras.erase(exposures);
}

void BlockReader::Load(const Indices& rows, Block& block) const {
  block.from_sparse = std::holds_alternative<SparseView>(chunk_.x.storage());
  if (keeps_sparse_) {
    LoadEntries(rows, block);
  } else {
    Gather(chunk_.x, rows, frame_.columns, block.x);
  }
  Gather(chunk_.y, rows, frame_.y_columns, block.y);
  if (!std::isfinite(block.x.sum() + block.y.sum())) {
    for (const Index row : rows) {
      RequireFiniteRow(chunk_.x, row, "X", rows_before_ + row);
      RequireFiniteRow(chunk_.y, row, "y", rows_before_ + row);
    }
  }
  for (Index i = 0; classes_ > 0 && i < block.y.rows() && block.y.cols() > 0; ++i) {
    const double code = block.y(i, 0);
    Require(code >= 0 && code < static_cast<double>(classes_) && code == std::floor(code), "y is ",
            code, " in row ", rows_before_ + rows[i],
            ", but class codes must be whole numbers below ", classes_, ".");
  }
  for (const ExtraKind& kind : kExtraKinds) {
    const ConstMatrixView values = chunk_.extras.*kind.view;
    if (values.cols == 0) continue;
    for (const Index row : rows) RequireFiniteRow(values, row, kind.name, rows_before_ + row);
    Gather(values, rows, kind.per_input ? frame_.columns : Indices{0}, block.extras[kind.name]);
  }
  if (const auto events = block.extras.find("event"); events != block.extras.end())
    RequireCensoredTimes(block.y, events->second, rows, rows_before_);
  block.classes = classes_;
  block.weights.setOnes(block.x.rows());
  if (chunk_.weights.cols > 0) block.weights = TakeRows(chunk_.weights, rows);
  Edit(rows, block);
  frame_.Standardise(block.x);
  frame_.StandardiseTarget(block.y);
  block.weights /= frame_.weight_scale;
}

void ForEachBlock(const Chunk& chunk, const Frame& frame, Index classes,
                  const std::function<void(const Block&)>& visit) {
  BlockReader reader(chunk, frame, classes, 0);
  Block block;
  for (Indices rows; !(rows = reader.NextRows(reader.block_rows())).empty();
       block.first_row += block.x.rows()) {
    reader.Load(rows, block);
    visit(block);
  }
}

}  // namespace lsgdr
