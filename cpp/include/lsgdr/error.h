// The exceptions that the library throws.
#pragma once

#include <stdexcept>
#include <string>

#include "lsgdr/export.h"
#include "lsgdr/matrix.h"

namespace lsgdr {

class LSGDR_EXPORT Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Data or an option breaks a rule. The message names the argument, the value and the rule.
class LSGDR_EXPORT InvalidArgument : public Error {
 public:
  using Error::Error;
};

// A cell of x is NaN or infinite.
class LSGDR_EXPORT InvalidCell : public InvalidArgument {
 public:
  InvalidCell(const std::string& message, Index row, Index column, double value)
      : InvalidArgument(message), row(row), column(column), value(value) {}

  Index row;
  Index column;
  double value;
};

// A model file is truncated, altered, of another kind or from a newer release.
class LSGDR_EXPORT FormatError : public Error {
 public:
  using Error::Error;
};

// The operating system refused to read or write a file.
class LSGDR_EXPORT FileError : public Error {
 public:
  FileError(const std::string& message, int code) : Error(message), code_(code) {}
  int code() const { return code_; }  // The errno value.

 private:
  int code_;
};

// A fit was cancelled or passed its deadline.
class LSGDR_EXPORT Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace lsgdr
