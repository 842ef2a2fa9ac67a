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

class BlockReader {
 public:
  // Throws unless the chunk fits the frame. Messages count rows from `rows_before`.
  BlockReader(const Chunk& chunk, const Frame& frame, Index classes, Index rows_before,
              bool products_only = false, InputWarps warps = {});

  // Fewer for wide data, so that a block stays small.
  Index block_rows() const { return block_rows_; }
  // The next rows of positive weight, at most `most`. Empty at the end.
  Indices NextRows(Index most);
  // Sets all but first_row.
  void Load(const Indices& rows, Block& block) const;

 private:
  void LoadEntries(const Indices& rows, Block& block) const;

  const Chunk& chunk_;
  const Frame& frame_;
  InputWarps warps_;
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
