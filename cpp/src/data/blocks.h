// Reads a chunk in blocks, checking its values.
#pragma once

#include <functional>

#include "data/rows.h"

namespace lsgdr {

// Some hundred consecutive rows of positive weight, in a frame's columns and units.
struct Block : Rows {
  Index first_row = 0;  // Among all rows of positive weight.
};

class BlockReader {
 public:
  // Throws unless the chunk fits the frame. Messages count rows from `rows_before`.
  BlockReader(const Chunk& chunk, const Frame& frame, Index classes, Index rows_before);

  // Fewer for wide data, so that a block stays small.
  Index block_rows() const { return block_rows_; }
  // The next rows of positive weight, at most `most`. Empty at the end.
  Indices NextRows(Index most);
  // Sets all but first_row.
  void Load(const Indices& rows, Block& block) const;

 private:
  const Chunk& chunk_;
  const Frame& frame_;
  Index classes_;
  Index rows_before_;
  Index block_rows_;
  Index cursor_ = 0;
};

// In order, on the calling thread.
void ForEachBlock(const Chunk& chunk, const Frame& frame, Index classes,
                  const std::function<void(const Block&)>& visit);

}  // namespace lsgdr
