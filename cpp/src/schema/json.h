// Enough of JSON to read the notes in which earlier releases described a table.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lsgdr {

struct Json {
  enum class Type : std::uint8_t { kNull, kWord, kString, kArray, kObject };

  // Throws FormatError.
  static Json Parse(std::string_view text);
  // A member of an object, or null.
  const Json& operator[](std::string_view name) const;
  bool is_null() const { return type == Type::kNull; }

  Type type = Type::kNull;
  std::string text;  // A string in UTF-8, or a word as it is written: a number, true or false.
  std::string key;   // In the object that holds it.
  std::vector<Json> items;
};

}  // namespace lsgdr
