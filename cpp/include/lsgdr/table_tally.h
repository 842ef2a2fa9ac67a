// One pass over columns of numbers, for their means, their gaps and their codes for gaps.
#pragma once

#include "lsgdr/matrix.h"

namespace lsgdr {

// The tallies of a table's parts merge into that of the whole.
struct LSGDR_EXPORT NumberTally {
  // The cells that hold the value farthest from zero on one side. They are summed apart, since a
  // value such as 1e20 could not be taken out of a sum again.
  struct Farthest {
    double value = 0;
    double count = 0;
    double weight = 0;
  };

  void Add(double value, double weight);
  void Merge(const NumberTally& later);
  // Whether the value lies as a code for a missing cell does, or as no measurement could.
  bool IsCode(const Farthest& end) const;
  // Of the finite cells, with or without the codes. 0 if there are none.
  double Mean(bool without_codes) const;

  double count = 0;  // Of the finite cells.
  Farthest negative;
  Farthest positive;
  // Of the cells between those.
  double inner_count = 0;
  double inner_weight = 0;
  double inner_sum = 0;
  double inner_least = 0;
  double inner_most = 0;

 private:
  void Add(Farthest cells);
  void AddInner(double least, double most, double cells, double weight, double sum);
};

// Adds each column of x to its tally. `weights` is one column, or empty. Rows of weight zero are
// absent.
LSGDR_EXPORT void TallyNumbers(const Table& x, ConstMatrixView weights, NumberTally* tallies);

}  // namespace lsgdr
