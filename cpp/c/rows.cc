#include "rows.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>
#include <vector>

#include "failure.h"
#include "lsgdr/familiarity.h"
#include "runtime/require.h"

namespace lsgdr::c {
namespace {

// A multiple of the rows that a predictor takes at once.
constexpr Index kBatchRows = 32;
// A wide model takes fewer, so that they stay in the cache.
constexpr Index kBatchValues = Index{1} << 16;

double* WideWorkspace(Index size) {
  thread_local std::vector<double> workspace;
  workspace.resize(std::max<std::size_t>(workspace.size(), size));
  return workspace.data();
}

[[noreturn]] void RefuseCell(Index row, Index column, const std::string& reason) {
  throw Failure(LSGDR_BAD_CELL, Join("Row ", row, ": ", reason), row, column);
}

}  // namespace

RawRows::RawRows(const lsgdr_rows* rows, const TableSchema& schema, Index spare)
    : schema_(&schema), rows_(rows), spare_(spare) {
  Require(rows != nullptr, "rows is NULL.");
  const Index per_row = 2 * schema.features() + spare;
  if (rows->schema != nullptr || rows->batch != nullptr) {
    Require(rows->schema != nullptr && rows->batch != nullptr && rows->cells == nullptr,
            "rows must have either cells, or an Arrow schema and its batch.");
    count_ = batch_.emplace(*rows->schema, *rows->batch, schema).rows();
    block_rows_ = std::clamp<Index>(std::min(count_, kBatchValues / per_row), 1, kBatchRows);
  } else {
    Require(rows->cells != nullptr || rows->cell_count == 0, "cells is NULL.");
    const auto cells = static_cast<Index>(rows->cell_count);
    Require(cells >= 0 && cells % schema.columns() == 0, "There are ", rows->cell_count,
            " cells, but each row must have one for each of the model's ", schema.columns(),
            " columns.");
    count_ = cells / schema.columns();
    block_rows_ = std::clamp<Index>(kStackValues / per_row, 1, kBatchRows);
  }
  const Index size = block_rows_ * per_row;
  values_ = size <= kStackValues ? stack_.data() : WideWorkspace(size);
}

RawCell RawRows::At(Index row, Index column) const {
  if (batch_) return batch_->At(row, column);
  const lsgdr_cell& cell = rows_->cells[row * schema_->columns() + column];
  switch (cell.type) {
    case LSGDR_MISSING:
      return {};
    case LSGDR_NUMBER:
      return RawCell::Number(cell.number);
    case LSGDR_TEXT:
      return cell.text == nullptr ? RawCell{} : RawCell::Text({cell.text, cell.length});
    case LSGDR_DATE:
      return RawCell::Date(cell.number);
    case LSGDR_DURATION:
      return RawCell::Duration(cell.number);
    default:
      RefuseCell(row, column,
                 Join("Column '", schema_->column(column).name, "' has a cell of type ", cell.type,
                      ", which is no lsgdr_cell_type."));
  }
}

void RawRows::WriteStates(Index row, const Model& model, std::uint8_t* states) {
  const TableSchema& schema = *schema_;
  for (Index j = 0; j < schema.columns(); ++j) {
    const RawCell cell = schema.column(j).features() > 0 ? At(row, j) : RawCell{};
    const CellState state = schema.Encode(j, cell, values_ + schema.first_feature(j));
    states[j] = schema.Refuses(state)              ? LSGDR_CELL_REFUSED
                : state == CellState::kMarkedGap   ? LSGDR_CELL_MARKED_GAP
                : state == CellState::kUnknownGap  ? LSGDR_CELL_UNKNOWN_GAP
                : state == CellState::kUnseenLabel ? LSGDR_CELL_UNSEEN_LABEL
                                                   : LSGDR_CELL_KNOWN;
  }
  Index j = 0;
  while (const auto far = FindFarCell(model, RowMajor(values_, 1, schema.features()))) {
    while (schema.first_feature(j + 1) <= far->column) ++j;
    if (states[j] == LSGDR_CELL_KNOWN) states[j] = LSGDR_CELL_FAR;
    values_[far->column] = NAN;  // Which is never far, so the search goes on to the next.
  }
}

EncodedBlock RawRows::Encode(Index first) {
  const TableSchema& schema = *schema_;
  const Index rows = std::min(block_rows_, count_ - first);
  const MatrixView x = RowMajor(values_, rows, schema.features());
  const MatrixView unknown = RowMajor(values_ + rows * x.cols, rows, x.cols);
  RowDetails details;
  for (Index i = 0, columns = schema.columns(); i < rows; ++i) {
    for (Index j = 0, begin = 0, end = 0; j < columns; ++j, begin = end) {
      end = schema.first_feature(j + 1);
      if (begin == end) continue;
      const RawCell cell = At(first + i, j);
      const CellState state = schema.Encode(j, cell, &x(i, begin));
      if (state == CellState::kKnown) continue;
      if (schema.Refuses(state)) RefuseCell(first + i, j, schema.Refusal(j, cell));
      if (!IsUnknown(state)) continue;
      if (details.unknown.cols == 0) std::fill_n(unknown.data, rows * x.cols, 0.0);
      details.unknown = unknown;
      std::fill_n(&unknown(i, begin), end - begin, 1.0);
    }
  }
  if (rows_->exposure != nullptr) {
    details.exposure = ColumnMajor(rows_->exposure + first, rows);
    for (Index row = first; row < first + rows; ++row) {
      const double exposure = rows_->exposure[row];
      if (exposure >= 0 && std::isfinite(exposure)) continue;
      RefuseCell(row, -1, Join("exposure is ", exposure, ", but must be finite and not negative."));
    }
  }
  return {first, x, details, RowMajor(values_ + 2 * rows * x.cols, rows, spare_)};
}

// A model's refusal of a row starts with its number, which counts from the start of the block.
void RawRows::RethrowFrom(Index first, const InvalidArgument& error) {
  constexpr std::string_view kStart = "Row ";
  const std::string_view message = error.what();
  if (message.substr(0, kStart.size()) != kStart) throw InvalidArgument(error);
  Index row = 0;
  const char* rest =
      std::from_chars(message.data() + kStart.size(), message.data() + message.size(), row).ptr;
  throw Failure(LSGDR_BAD_CELL, Join(kStart, first + row, rest), first + row);
}

}  // namespace lsgdr::c
