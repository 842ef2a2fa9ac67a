// The columns and units in which a method sees the data.
#pragma once

#include <set>
#include <string>

#include "archive/archive.h"
#include "linalg/dense.h"

namespace lsgdr {

struct Frame {
  Indices columns;  // The columns of x in use, ascending.
  Vector mean;      // Of every column of x.
  Vector scale;     // Of each column in use.
  Indices y_columns;
  Vector y_mean;  // Likewise for y. Codes and times have mean 0 and scale 1.
  Vector y_scale;
  double weight_scale = 1;
  std::set<std::string> extras = {};  // The names of those that the rows carry.

  // Rows of the columns in use, from the caller's units to the frame's.
  void Standardise(Matrix& x) const;
  void StandardiseTarget(Matrix& y) const;
  // Spreads a row for each column in use over all columns of x, with `fill` in the others.
  Matrix Expand(const Operand& rows, double fill = 0) const;

  // As entries whose names start with "frame.".
  void Write(Archive& archive) const;
  static Frame Read(const Archive& archive);
};

}  // namespace lsgdr
