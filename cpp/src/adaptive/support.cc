#include "adaptive/support.h"

#include <algorithm>
#include <cmath>

#include "learning/prior.h"
#include "statistics/importances.h"

namespace lsgdr::adaptive {
namespace {

// Fewer correlated inputs than this make no stratum.
constexpr Index kLeastCorrelated = 3;
// Beside inputs that measure the same things, those that are tied to none are often all idle, and
// seldom all matter.
constexpr double kNoIsolatedChance = 0.5;
constexpr double kAllIsolatedChance = 0.05;

// For `count` of `total` inputs, where all of them have one chance and none of them another. The
// rest is spread evenly over the counts between, and over the sets of each count.
double SetCost(Index count, Index total, double none_chance,
               double all_chance = kPrior.all_inputs_chance) {
  if (count >= total) return -2 * std::log(all_chance);
  if (count == 0) return -2 * std::log(none_chance);
  double log_sets = std::log(static_cast<double>(total - 1) / (1 - all_chance - none_chance));
  for (Index i = 0; i < count; ++i)
    log_sets += std::log(static_cast<double>(total - i) / static_cast<double>(i + 1));
  return 2 * log_sets;
}

}  // namespace

Indices InputOfColumn(const AdaptiveOptions& options) {
  Indices inputs(options.inputs.rows * options.inputs.cols);
  for (std::size_t j = 0; j < inputs.size(); ++j)
    inputs[j] = static_cast<Index>(options.inputs(static_cast<Index>(j)));
  return inputs;
}

SupportPrior::SupportPrior(const AdaptiveOptions& options, const Frame& frame,
                           const Matrix& covariance, double rows, Index searched)
    : input_of_(covariance.cols()) {
  const Indices input_of_column = InputOfColumn(options);
  const Index columns = covariance.cols();
  inputs_ = ColumnsOfInputs(input_of_column, frame.columns);
  searched_ = static_cast<Index>(inputs_.size());
  for (Index input = 0; input < searched_; ++input) {
    for (const Index column : inputs_[input]) input_of_[column] = input;
  }
  if (searched > columns) {
    const auto all =
        static_cast<Index>(ColumnsOfInputs(input_of_column, Range(frame.mean.size())).size());
    searched_ = std::max(searched_, std::min(searched, all));
    return;
  }
  // Chance gives so large a correlation to some pair in about one table of a thousand.
  const double bar = 2 * std::log(100 * static_cast<double>(columns * columns)) / rows;
  isolated_.assign(searched_, true);
  for (Index a = 0; a < columns; ++a) {
    for (Index b = 0; b < columns; ++b) {
      if (input_of_[a] != input_of_[b] &&
          covariance(a, b) * covariance(a, b) > bar * covariance(a, a) * covariance(b, b))
        isolated_[input_of_[a]] = false;
    }
  }
  isolated_count_ = std::count(isolated_.begin(), isolated_.end(), true);
  if (searched_ - isolated_count_ < kLeastCorrelated) isolated_count_ = 0;
}

bool SupportPrior::Uncorrelated(const Indices& columns) const {
  const auto alone = [&](Index column) {
    return isolated_[input_of_[column]] && inputs_[input_of_[column]].size() == 1;
  };
  return !isolated_.empty() && std::all_of(columns.begin(), columns.end(), alone);
}

Indices SupportPrior::InputsOf(const Indices& columns) const {
  Indices inputs;
  for (const Index column : columns) inputs.push_back(input_of_[column]);
  std::sort(inputs.begin(), inputs.end());
  inputs.erase(std::unique(inputs.begin(), inputs.end()), inputs.end());
  return inputs;
}

Indices SupportPrior::ColumnsOf(const Indices& inputs) const {
  Indices columns;
  for (const Index input : inputs)
    columns.insert(columns.end(), inputs_[input].begin(), inputs_[input].end());
  std::sort(columns.begin(), columns.end());
  return columns;
}

double SupportPrior::Cost(const Indices& inputs) const {
  const auto count = static_cast<Index>(inputs.size());
  if (!has_strata()) return SetCost(count, searched_, 0);
  const Index isolated =
      std::count_if(inputs.begin(), inputs.end(), [&](Index input) { return Isolated(input); });
  return SetCost(isolated, isolated_count_, kNoIsolatedChance,
                 isolated_count_ == 1 ? 1 - kNoIsolatedChance : kAllIsolatedChance) +
         SetCost(count - isolated, searched_ - isolated_count_, kPrior.no_inputs_chance);
}

}  // namespace lsgdr::adaptive
