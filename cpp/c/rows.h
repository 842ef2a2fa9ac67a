// A call's rows, as cells or as a batch, and their features a block at a time.
#pragma once

#include <lsgdr.h>

#include <array>
#include <cstdint>
#include <optional>

#include "arrow.h"
#include "lsgdr/predictor.h"
#include "lsgdr/table_schema.h"

namespace lsgdr::c {

struct EncodedBlock {
  Index first;
  ConstMatrixView x;
  RowDetails details;
  MatrixView spare;
};

class RawRows {
 public:
  // Throws InvalidArgument unless the rows fit the schema. Blocks get `spare` columns to use.
  RawRows(const lsgdr_rows* rows, const TableSchema& schema, Index spare = 0);
  RawRows(const RawRows&) = delete;
  RawRows& operator=(const RawRows&) = delete;
  ~RawRows() = default;

  Index count() const { return count_; }
  // Writes an lsgdr_cell_state for each column.
  void WriteStates(Index row, const Model& model, std::uint8_t* states);

  // Calls work(block), at least once, so that no rows get the same checks as many.
  template <typename Work>
  void ForEachBlock(const Work& work) {
    Index first = 0;
    do {
      const EncodedBlock block = Encode(first);
      try {
        work(block);
      } catch (const InvalidArgument& error) {
        RethrowFrom(first, error);
      }
      first += block.x.rows;
    } while (first < count_);
  }

 private:
  // Enough for one row of 2,000 features, which of them are unknown, and 1,000 classes.
  static constexpr Index kStackValues = 5000;

  RawCell At(Index row, Index column) const;
  // It lasts until the next call.
  EncodedBlock Encode(Index first);
  [[noreturn]] static void RethrowFrom(Index first, const InvalidArgument& error);

  const TableSchema* schema_;
  const lsgdr_rows* rows_;
  std::optional<ArrowBatch> batch_;
  Index spare_;
  Index count_;
  Index block_rows_;
  double* values_;
  std::array<double, kStackValues> stack_;
};

}  // namespace lsgdr::c
