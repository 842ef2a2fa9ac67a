// How exceptions become a status and a message.
#pragma once

#include <lsgdr.h>

#include <string>

#include "lsgdr/error.h"

namespace lsgdr::c {

class Failure : public Error {
 public:
  Failure(lsgdr_status status, const std::string& message, Index row = -1, Index column = -1)
      : Error(message), status(status), row(row), column(column) {}

  lsgdr_status status;
  Index row;
  Index column;
};

class Unsupported : public Failure {
 public:
  explicit Unsupported(const std::string& message) : Failure(LSGDR_UNSUPPORTED, message) {}
};

// Of the exception that is being handled.
lsgdr_status Report(lsgdr_error* error) noexcept;

template <typename Work>
lsgdr_status Guarded(lsgdr_error* error, const Work& work) noexcept {
  try {
    work();
    return LSGDR_OK;
  } catch (...) {
    return Report(error);
  }
}

}  // namespace lsgdr::c
