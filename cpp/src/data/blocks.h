// Reads a chunk in blocks, checking its values.
#pragma once

#include <functional>
#include <vector>

#include "data/input_warps.h"
#include "data/rows.h"

namespace lsgdr {

// Some hundred consecutive rows of positive weight, in a frame's columns and units.
struct Block : Rows {
  // x v, and out += x' u.
  Matrix Times(const Operand& v) const;
  void AddTransposeTimes(const Operand& u, Output out) const;

  Index first_row = 0;  // Among all rows of positive weight.

  // For a pass that asks only for the products above, sparse rows leave x without columns. They are
  // then these entries, less `centre` in every row.
  struct Entry {
    Index row;
    Index column;
    double value;
  };
  std::vector<Entry> entries = {};
  Vector centre = {};
  bool from_sparse = false;  // Whether the caller's rows are sparse.
};

// How a pass sees the rows otherwise than they are stored. The plan holds these entries.
struct RowEdits {
  // 3 x (columns of x and then of y): the least and the most value, and a usual one. A cell beyond
  // them takes that, and its row all but loses its weight.
  static constexpr const char* kFences = "pass.fences";
  // Each row has an exposure of 1.
  static constexpr const char* kUnitExposure = "pass.unit_exposure";
  // y is divided by the exposure, which multiplies the weight and is then no extra.
  static constexpr const char* kRates = "pass.rates";

  RowEdits() = default;
  // The plan must outlive it.
  RowEdits(const Archive& plan, const Frame& frame);

  InputWarps warps;
  ConstMatrixView fences;
  bool unit_exposure = false;
  bool rates = false;
};

// The weights of rates over these exposures. Weights must be positive.
inline Vector RateWeights(const Vector& exposures) { return exposures.cwiseMax(1e-100); }

class BlockReader {
 public:
  // Throws unless the chunk fits the frame. Messages count rows from `rows_before`.
  BlockReader(const Chunk& chunk, const Frame& frame, Index classes, Index rows_before,
              bool products_only = false, RowEdits edits = {});

  // Fewer for wide data, so that a block stays small.
  Index block_rows() const { return block_rows_; }
  // The next rows of positive weight, at most `most`. Empty at the end.
  Indices NextRows(Index most);
  // Sets all but first_row.
  void Load(const Indices& rows, Block& block) const;

 private:
  void LoadEntries(const Indices& rows, Block& block) const;
  void Edit(const Indices& rows, Block& block) const;

  const Chunk& chunk_;
  const Frame& frame_;
  RowEdits edits_;
  Index classes_;
  Index rows_before_;
  bool keeps_sparse_;
  Index block_rows_;
  Index cursor_ = 0;
  Indices positions_;  // Of each column of sparse x among those in use, or -1.
};

// In order, on the calling thread.
void ForEachBlock(const Chunk& chunk, const Frame& frame, Index classes,
                  const std::function<void(const Block&)>& visit);

}  // namespace lsgdr
