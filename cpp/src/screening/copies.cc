#include "screening/copies.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "data/pass.h"
#include "runtime/random.h"
#include "statistics/importances.h"

namespace lsgdr {
namespace {

// A standardised column is known by its sums with this many random columns. They match those of
// another to within rounding, in standard deviations, only if the two are the same.
constexpr Index kPrints = 3;
constexpr double kRounding = 1e-12;

struct PrintSums {
  explicit PrintSums(const Archive& plan) : columns(plan.Count("columns")) {}

  void Add(const Block& block, Archive& sums) const {
    Matrix signs(block.count(), kPrints);
    for (Index i = 0; i < signs.rows(); ++i) {
      Random random(block.first_row + i);
      for (double& sign : signs.row(i)) sign = 2 * random.Uniform() - 1;
    }
    block.AddTransposeTimes(signs, sums.Sum("prints", columns, kPrints));
  }

  Index columns;
};

const Pass kPrintSums("screening.prints", Pass::Make<PrintSums>);

// For each of the frame's columns, a number that it shares with its copies alone.
Indices NumberColumns(const Data& data, const Survey& survey, Context& context) {
  const Index count = survey.frame.scale.size();
  Archive plan;
  plan.SetCount("columns", count);
  plan.SetCount(kProductsOnly, 1);
  Matrix prints =
      SumRows(data, survey.frame, 0, kPrintSums, std::move(plan), context).Array("prints");
  for (auto print : prints.rowwise()) print /= std::copysign(std::sqrt(survey.rows), print(0));
  Indices order = Range(count);
  std::sort(order.begin(), order.end(), [&](Index a, Index b) { return prints(a) < prints(b); });
  Indices numbers = Range(count);
  for (Index i = 1; i < count; ++i) {
    if ((prints.row(order[i]) - prints.row(order[i - 1])).norm() < kRounding)
      numbers[order[i]] = numbers[order[i - 1]];
  }
  return numbers;
}

}  // namespace

Copies FindCopies(const Data& data, const Survey& survey, const Indices& input_of_column,
                  Context& context) {
  const Indices numbers = NumberColumns(data, survey, context);
  const Indices& columns = survey.frame.columns;
  std::map<Indices, std::vector<Indices>> alike;
  for (const Indices& positions : ColumnsOfInputs(input_of_column, columns)) {
    Indices key;
    for (const Index position : positions) key.push_back(numbers[position]);
    std::sort(key.begin(), key.end());
    alike[key].push_back(positions);
  }
  const Indices own = input_of_column.empty() ? Range(data.schema().features) : input_of_column;
  Indices renamed = Range(data.schema().features);
  Copies copies;
  for (const auto& [key, inputs] : alike) {
    if (inputs.size() == 1) continue;
    const Index first = own[columns[inputs[0][0]]];
    for (const Indices& positions : inputs) {
      renamed[own[columns[positions[0]]]] = first;
      copies.note.columns.push_back(columns[positions[0]]);
      copies.note.figures.push_back(static_cast<double>(first));
    }
  }
  if (copies.note.columns.empty()) return {};
  for (const Index input : own) copies.inputs.push_back(renamed[input]);
  copies.note.code = "copies";
  copies.note.sentence =
      "Each of {columns} is a copy of another. Copies count as one input: they share a p-value, "
      "and split a loading and an importance.";
  return copies;
}

}  // namespace lsgdr
