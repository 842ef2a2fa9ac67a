// What the readers of text share.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

namespace lsgdr {

constexpr double kSecondsInDay = 86400;

inline char AsciiLower(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

inline std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\n\v\f\r";
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
  return text.substr(0, text.find_last_not_of(kSpaces) + 1);
}

// Takes pieces off the front of a text.
struct Scanner {
  std::string_view rest;

  bool Take(std::string_view word) {
    if (rest.substr(0, word.size()) != word) return false;
    rest.remove_prefix(word.size());
    return true;
  }
  // `word` is in lower case.
  bool TakeInAnyCase(std::string_view word) {
    const auto same = [](char ours, char theirs) { return ours == AsciiLower(theirs); };
    if (rest.size() < word.size() || !std::equal(word.begin(), word.end(), rest.begin(), same)) {
      return false;
    }
    rest.remove_prefix(word.size());
    return true;
  }
  bool TakeFromEnd(std::string_view word) {
    if (rest.size() < word.size() || rest.substr(rest.size() - word.size()) != word) return false;
    rest.remove_suffix(word.size());
    return true;
  }
  std::string_view TakeAll(std::string_view characters) {
    const std::string_view taken = rest.substr(0, rest.find_first_not_of(characters));
    rest.remove_prefix(taken.size());
    return taken;
  }
  std::string_view TakeDigits() { return TakeAll("0123456789"); }
};

// Exact up to 15 digits.
inline double ValueOfDigits(std::string_view digits) {
  double value = 0;
  for (const char digit : digits) value = 10 * value + (digit - '0');
  return value;
}

}  // namespace lsgdr
