// What a method is fitted to: rows in memory, in chunks or on a cluster.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "lsgdr/execution.h"
#include "lsgdr/matrix.h"

namespace lsgdr {

// As `components` in any Options: choose the number of directions from the data.
inline constexpr Index kAuto = -1;

// One or more columns of numbers, or one column of class codes 0 to classes - 1.
struct Target {
  Target() = default;
  template <typename T>
  Target(View<T> numbers) : values(numbers) {}
  Target(ConstMatrixView codes, Index class_count) : values(codes), classes(class_count) {}

  ConstMatrixView values;
  Index classes = 0;
};

// What else may be known about each row. An empty view is absent, and a method refuses an extra
// that it cannot use.
struct Extras {
  // One column of whole numbers. Rows with the same number may depend on each other.
  ConstMatrixView group = {};
  // One column: 1 where the time in y was observed, and 0 where the event came later.
  ConstMatrixView event = {};
  // The gradient of y, with a column for each of x's.
  ConstMatrixView gradient = {};
  // One column, not negative: the time, area or number at risk over which y was counted.
  ConstMatrixView exposure = {};
  // One column: the arm, as 0 or 1, or the dose.
  ConstMatrixView treatment = {};
  // One column: the known mean of the treatment at each row, as in a randomised trial.
  ConstMatrixView propensity = {};
};

// Consecutive rows. An empty `weights` means equal weights, and a zero weight an absent row.
struct Chunk {
  Table x;
  ConstMatrixView y;
  ConstMatrixView weights;
  Extras extras = {};
};

// What all chunks have in common.
struct Schema {
  Index features = 0;
  Index targets = 1;  // Columns of y.
  Index classes = 0;  // 0 when y holds numbers.
  // The extras that every chunk has.
  bool group = false;
  bool event = false;
  bool gradient = false;
  bool exposure = false;
  bool treatment = false;
  bool propensity = false;
};

class LSGDR_EXPORT Data {
 public:
  using Visit = std::function<void(const Chunk&)>;
  // Calls `visit` on every chunk. It is called once a pass and must give the same rows in the
  // same order each time. A chunk's memory is free again when `visit` returns.
  using Reader = std::function<void(const Visit& visit)>;
  // Runs SumChunk(pass, ...) on every chunk, wherever that lives, and returns the results
  // combined by MergeSums in row order.
  using Cluster = std::function<std::string(const std::string& pass)>;

  Data(Table x, Target y = {}, ConstMatrixView weights = {}, const Extras& extras = {});
  static Data FromChunks(Schema schema, Reader reader);
  static Data FromCluster(Schema schema, Cluster cluster);

  const Schema& schema() const { return schema_; }
  const Reader& reader() const { return reader_; }
  const Cluster& cluster() const { return cluster_; }

 private:
  Data(Schema schema, Reader reader, Cluster cluster);

  Schema schema_;
  Reader reader_;
  Cluster cluster_;
};

// A worker's share of a pass. `rows_before` counts the rows of positive weight in earlier
// chunks. Passes and sums are opaque, and only good between equal releases.
LSGDR_EXPORT std::string SumChunk(std::string_view pass, const Chunk& chunk, Index rows_before,
                                  const Execution& execution = {});
LSGDR_EXPORT std::string MergeSums(std::string_view earlier, std::string_view later);

// Every method declares Fit(const Data&, const Options&, const Execution&). This is the short
// form for unweighted rows in memory.
template <typename Options>
auto Fit(Table x, Target y, const Options& options, const Execution& execution = {}) {
  return Fit(Data(x, y), options, execution);
}

}  // namespace lsgdr
