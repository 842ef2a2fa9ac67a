// How much a fitted model's answers change when one input takes its value from another row.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "linalg/dense.h"
#include "runtime/context.h"

namespace lsgdr {

// The rows at which a model is asked: x(rows[i], columns[c]) + changes(i, c). With no columns, the
// rows as they are.
struct Shuffle {
  const Indices& rows;
  const Indices& columns;
  const Matrix& changes;
};

// A row of summaries for each of the shuffle's rows: means and standard deviations, or the chances
// of the classes. It is called from several threads, always with the same rows.
using Summarise = std::function<Matrix(const Shuffle&)>;

// For each column of x, half the mean squared change in the summaries, over about `pairs` pairs of
// rows. For a mean and independent inputs, that is the total Sobol index times the variance. The
// columns of one of `inputs` change together, and share its importance equally. Others get 0.
Vector ShuffleImportances(const Matrix& x, const Vector& weights,
                          const std::vector<Indices>& inputs, Index pairs, std::uint64_t seed,
                          const Summarise& summarise, Context& context);

// For each of the user's inputs that has any of `columns`, their positions among them.
// `input_of_column` is for all columns of x, or else empty if each is an input.
std::vector<Indices> ColumnsOfInputs(const Indices& input_of_column, const Indices& columns);

// Where each of `values` is in a list that has them all.
Indices PositionsIn(const Indices& ascending, const Indices& values);

}  // namespace lsgdr
