#include "statistics/importances.h"

#include <algorithm>
#include <map>

#include "runtime/random.h"

namespace lsgdr {
namespace {

// `count` rows at even steps of the summed weights, so each comes as often as its weight says.
Indices EvenDraws(const Vector& weights, Index count, Random& random) {
  const double step = weights.sum() / static_cast<double>(count);
  double left = step * random.Uniform();
  Indices rows;
  for (Index i = 0; i < weights.size(); ++i) {
    left -= weights(i);
    while (left < 0) {
      rows.push_back(i);
      left += step;
    }
  }
  return rows;
}

}  // namespace

Vector ShuffleImportances(const Matrix& x, const Vector& weights,
                          const std::vector<Indices>& inputs, Index pairs, std::uint64_t seed,
                          const Summarise& summarise, Context& context) {
  Random random(seed, 0x5f1e);
  // Past a few pairs for each row, more would add little.
  const Indices rows = EvenDraws(weights, std::min(pairs, 16 * x.rows()), random);
  const auto count = static_cast<Index>(rows.size());
  Indices donors = random.Permutation(count);
  for (Index& donor : donors) donor = rows[donor];
  const Matrix before = summarise({rows, Indices(), Matrix(count, 0)});
  Vector importances = Vector::Zero(x.cols());
  context.ParallelFor(static_cast<Index>(inputs.size()), [&](Index input) {
    const Indices& columns = inputs[input];
    const Matrix values = TakeColumns(x, columns);
    const Matrix changes = TakeRows(values, donors) - TakeRows(values, rows);
    const double total = (summarise({rows, columns, changes}) - before).squaredNorm();
    for (const Index column : columns)
      importances(column) = total / static_cast<double>(2 * changes.size());
  });
  return importances;
}

std::vector<Indices> ColumnsOfInputs(const Indices& input_of_column, const Indices& columns) {
  std::vector<Indices> inputs;
  std::map<Index, std::size_t> places;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    const Index input = input_of_column.empty() ? columns[j] : input_of_column[columns[j]];
    const auto [place, added] = places.emplace(input, inputs.size());
    if (added) inputs.emplace_back();
    inputs[place->second].push_back(static_cast<Index>(j));
  }
  return inputs;
}

Indices PositionsIn(const Indices& ascending, const Indices& values) {
  Indices positions;
  for (const Index value : values) {
    positions.push_back(std::lower_bound(ascending.begin(), ascending.end(), value) -
                        ascending.begin());
  }
  return positions;
}

}  // namespace lsgdr
