// A term of a predictor that is a link of a few curved indices. It holds no row of the data.
#pragma once

#include "archive/archive.h"
#include "learning/basis.h"

namespace lsgdr::predictor {

// Observations are columns of x, as in Term.
class IndexTerm {
 public:
  // The entries: "intercepts", "slopes" and "bends" give the indices, which are held to "range".
  // The values are their features by "basis.", and then what the range cut off, times "weights".
  IndexTerm(const Archive& archive, Index inputs, Index outputs);

  // For each column of x. AddValues allocates nothing.
  Index workspace() const { return 3 * basis_.dimension() + basis_.size(); }
  void AddValues(ConstMatrixView x, double* workspace, MatrixView out) const;
  // Of one output, with the shape of x.
  Matrix Gradients(const Operand& x, Index output) const;

 private:
  // A row for each column of x, before they are held to their range.
  void Locate(ConstMatrixView x, Output z) const;

  Basis basis_;
  Vector intercepts_;
  Matrix slopes_;  // A row for each index.
  Matrix bends_;
  Matrix range_;  // The least and the most of each index.
  Matrix weights_;
};

}  // namespace lsgdr::predictor
