// Score tests of every input against the responses, from sums that grow linearly with d.
#pragma once

#include "data/pass.h"

namespace lsgdr {

// The plan is a fitted Responses with "found", the positions of the found inputs among the
// block's columns. If it has "with_powers", the sums that InputShapes reads are added too.
extern const Pass kScoreSums;

// Rows that repeat each other make a sum vary more than the totals say: for input j and tested
// response r, by the factor copies (1 + alike(j) excess(r)).
struct Repetition {
  double copies = 1;  // For copies of rows that the sums counted apart.
  Vector alike;       // The correlation of each input within a group. Empty without groups.
  Vector excess;      // The design effect of each response's sum, less 1.
};

// Orthonormal polynomials of degrees 1 to 4 in each squashed input, under its own distribution.
class InputShapes {
 public:
  explicit InputShapes(const Archive& sums);

  // For each input, the logarithm of the p-value of "it is independent of the responses".
  Vector LogPValues(const Archive& sums, const Repetition& repetition) const;

 private:
  Matrix moments_;  // A column an input: the means of its powers 0 to 16.
};

}  // namespace lsgdr
