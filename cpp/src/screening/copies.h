// Inputs that repeat others exactly, up to their units.
#pragma once

#include "data/survey.h"
#include "lsgdr/model.h"

namespace lsgdr {

struct Copies {
  // For each column of x, the number of its input, which copies share. Empty if there are none.
  Indices inputs;
  // Its columns are those of the copies and their originals, and its figures their inputs' numbers.
  Diagnostic note;
};

// In one pass. `input_of_column` is as ColumnsOfInputs takes it.
Copies FindCopies(const Data& data, const Survey& survey, const Indices& input_of_column,
                  Context& context);

}  // namespace lsgdr
