#include "data/blocks.h"

#include <algorithm>
#include <cmath>

#include "data/table.h"
#include "runtime/require.h"

namespace lsgdr {

BlockReader::BlockReader(const Chunk& chunk, const Frame& frame, Index classes, Index rows_before)
    : chunk_(chunk),
      frame_(frame),
      classes_(classes),
      rows_before_(rows_before),
      block_rows_(std::clamp<Index>((Index{1} << 18) / (frame.scale.size() + 1), 16, 256)) {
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
    if (frame.extras.count(kind.name) == 0) {
      Require(values.cols == 0, "A chunk has the extra '", kind.name,
              "', but the schema does not declare it.");
      continue;
    }
    Require(values.rows == rows && values.cols == columns, kind.name, " is ", values.rows, " x ",
            values.cols, ", but must be ", rows, " x ", columns, " to match X.");
  }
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

void BlockReader::Load(const Indices& rows, Block& block) const {
  Gather(chunk_.x, rows, frame_.columns, block.x);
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
  block.classes = classes_;
  frame_.Standardise(block.x);
  frame_.StandardiseTarget(block.y);
  block.weights.setOnes(block.x.rows());
  if (chunk_.weights.cols > 0) block.weights = TakeRows(chunk_.weights, rows);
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
