// Finds a cell among a column's labels, however another program has spelt it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lsgdr/table_schema.h"

namespace lsgdr {

// 1 for "true" and 0 for "false", in any case.
std::optional<double> ReadTruth(std::string_view text);

// It points into the labels, which must outlive it. Its searches allocate nothing.
class LabelIndex {
 public:
  explicit LabelIndex(const std::vector<std::string>& labels);

  std::optional<Index> Exact(std::string_view text) const;
  // The only label that is the same number, instant or folded text.
  std::optional<Index> Alike(const RawCell& cell) const;

 private:
  template <typename Key>
  using Sorted = std::vector<std::pair<Key, Index>>;

  std::optional<Index> OfNumber(double number) const;

  Sorted<std::string_view> texts_;
  Sorted<double> plain_integers_;  // "1" is the number 1, even beside "01".
  Sorted<double> numbers_;
  Sorted<float> singles_;  // For a fraction that has been stored in single precision.
  Sorted<double> instants_;
  Sorted<std::uint64_t> folded_;
};

}  // namespace lsgdr
