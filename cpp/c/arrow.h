// Reads cells in place from Arrow's C data interface.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "lsgdr/table_schema.h"

// Arrow's specification fixes these layouts.
struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

namespace lsgdr::c {

class ArrowColumn {
 public:
  // Throws InvalidArgument for a type that it does not read, and for parts that do not fit it.
  ArrowColumn(const ArrowSchema& type, const ArrowArray& array, const TableColumn& column);

  // Its text lasts until the next call.
  RawCell At(Index row) const;

 private:
  using Read = RawCell (ArrowColumn::*)(Index place) const;
  struct Format;
  static const Format* FindFormat(std::string_view code);

  void RequireSound(bool holds, const char* fault) const;
  template <typename T>
  T Value(Index place) const;

  RawCell Boolean(Index place) const;
  template <typename T>
  RawCell Integer(Index place) const;
  RawCell Half(Index place) const;
  template <typename T>
  RawCell Float(Index place) const;
  template <typename Offset>
  RawCell String(Index place) const;
  RawCell StringView(Index place) const;
  RawCell Day(Index place) const;
  template <typename T, std::int64_t kTicksInSecond>
  RawCell Instant(Index place) const;
  template <std::int64_t kTicksInSecond>
  RawCell Duration(Index place) const;

  const ArrowArray* array_;
  const TableColumn* column_;
  Read read_ = nullptr;  // Stays null for the type that has only nulls.
  std::unique_ptr<ArrowColumn> dictionary_;
  mutable std::array<char, 24> digits_{};  // Enough for any integer of 64 bits.
};

// The model's columns of a record batch.
class ArrowBatch {
 public:
  ArrowBatch(const ArrowSchema& type, const ArrowArray& batch, const TableSchema& schema);

  Index rows() const { return batch_->length; }
  RawCell At(Index row, Index column) const;

 private:
  const ArrowArray* batch_;
  std::vector<std::optional<ArrowColumn>> columns_;  // Empty where the model left one out.
};

}  // namespace lsgdr::c
