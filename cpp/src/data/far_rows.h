// Rows with a value far beyond all the others of its column, such as a code for a missing value.
// One such value sets the column's scale, and so hides the rest from a method that standardises it.
#pragma once

#include <vector>

#include "data/sample.h"
#include "lsgdr/model.h"

namespace lsgdr {

// Without a far value, the mean distance from the mean is at least this share of the standard
// deviation, or else the value is too near or too common to matter. For a normal law it is 0.8.
inline constexpr double kUsualMeanDistance = 0.65;

// Whether some of the values lie beyond a wide gap, as FarRows judges the columns of wide data.
bool HasFarValues(Vector values);

enum class FarSearch : char {
  kAll,
  kTargets,
  kInputs,
};

class FarRows {
 public:
  // The sample shows which columns to look at. Usually there are none, and no row is read.
  FarRows(const Data& data, const Survey& survey, const Sample& sample, Context& context,
          FarSearch search = FarSearch::kAll);
  // The rows whose y lies beyond these fences, a column for each target that varies.
  FarRows(const Data& data, const Survey& survey, const Matrix& fences, Context& context);

  bool empty() const { return cells_.empty(); }
  // The same rows, with no weight on the far ones.
  Data Removed(const Data& data, Context& context) const;
  // It names the first few cells.
  Diagnostic Describe() const;

 private:
  struct Cell {
    Index row;
    Index column;  // Those of y follow those of x.
    double value;
  };

  // `raw` holds the columns that have the fences, in the caller's units.
  void FindCells(const Data& data, const Survey& survey, const Frame& raw, const Matrix& fences,
                 Context& context);
  void CountAbsentRows(const Data& data);

  Index features_;
  Matrix fences_;            // As in RowEdits.
  std::vector<Cell> cells_;  // One for each far row, in order.
};

// The same data without the far rows, which `note` then names.
Data WithoutFarInputs(const Data& data, const Survey& survey, const Sample& sample,
                      Context& context, Diagnostic& note);

// A sample without the far rows.
struct CleanSample : Sample {
  Data data;        // What further passes must read.
  Diagnostic note;  // About the far rows, if there are any.
};

// Brings `survey` up to date. Also refuses weights that leave the worth of fewer than two rows.
CleanSample DrawCleanSample(const Data& data, Survey& survey, const SampleOptions& options,
                            Context& context, FarSearch search = FarSearch::kAll);
CleanSample DrawCleanSample(const Data& data, const SampleOptions& options, Context& context);

}  // namespace lsgdr
