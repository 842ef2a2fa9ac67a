#include "schema/labels.h"

#include <algorithm>
#include <cmath>

#include "schema/text.h"

namespace lsgdr {
namespace {

// For the Latin, Greek and Cyrillic letters that take two bytes.
unsigned LowerLetter(unsigned code) {
  const auto within = [code](unsigned first, unsigned last) {
    return code >= first && code <= last;
  };
  if ((within(0xc0, 0xde) && code != 0xd7) || within(0x391, 0x3ab) || within(0x410, 0x42f)) {
    return code + 0x20;
  }
  if (within(0x400, 0x40f)) return code + 0x50;
  if (within(0x100, 0x12f) || within(0x14a, 0x177)) return code | 1U;
  if (within(0x139, 0x148) || within(0x179, 0x17e)) return code + (code & 1U);
  return code;
}

// Emits the bytes in lower case, with one space for each run of separators and no final stop.
template <typename Emit>
void Fold(std::string_view text, Emit emit) {
  constexpr std::string_view kSeparators = " \t\n\v\f\r_()[]\"";
  Scanner scanner{Trimmed(text)};
  scanner.TakeFromEnd(".");
  scanner.TakeAll(kSeparators);
  std::string_view& rest = scanner.rest;
  while (!rest.empty()) {
    const unsigned lead = static_cast<unsigned char>(rest[0]);
    if ((lead & 0xe0U) == 0xc0 && rest.size() > 1) {
      const unsigned code =
          LowerLetter((lead & 0x1fU) << 6U | (static_cast<unsigned char>(rest[1]) & 0x3fU));
      emit(static_cast<char>(0xc0U | code >> 6U));
      emit(static_cast<char>(0x80U | (code & 0x3fU)));
      rest.remove_prefix(2);
    } else {
      emit(AsciiLower(rest[0]));
      rest.remove_prefix(1);
    }
    if (!scanner.TakeAll(kSeparators).empty() && !rest.empty()) emit(' ');
  }
}

// FNV-1a.
std::uint64_t FoldedHash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  Fold(text, [&](char byte) { hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3; });
  return hash;
}

// Longer identifiers could round to the same double.
bool IsExact(double number) { return std::abs(number) < 0x1p53; }

std::optional<double> NumberInLabel(std::string_view text) {
  if (const std::optional<double> truth = ReadTruth(text)) return truth;
  // Brackets, spaces and an "E" between digits belong to codes more often than to numbers.
  if (text.find_first_not_of("+-.0123456789") != std::string_view::npos) return std::nullopt;
  const std::optional<double> number = ReadNumber(text, "", DecimalMark::kUnknown);
  return number && IsExact(*number) ? number : std::nullopt;
}

template <typename Key>
std::optional<Index> OnlyMatch(const std::vector<std::pair<Key, Index>>& sorted, Key key) {
  const auto found = std::lower_bound(sorted.begin(), sorted.end(), std::pair(key, Index{0}));
  if (found == sorted.end() || found->first != key) return std::nullopt;
  if (found + 1 != sorted.end() && found[1].first == key) return std::nullopt;
  return found->second;
}

}  // namespace

std::string FoldLabel(std::string_view text) {
  std::string folded;
  Fold(text, [&](char byte) { folded += byte; });
  return folded;
}

std::optional<double> ReadTruth(std::string_view text) {
  Scanner scanner{text};
  const bool is_true = scanner.TakeInAnyCase("true");
  if (!(is_true || scanner.TakeInAnyCase("false")) || !scanner.rest.empty()) return std::nullopt;
  return is_true ? 1 : 0;
}

LabelIndex::LabelIndex(const std::vector<std::string>& labels) {
  Index code = 0;
  for (const std::string& label : labels) {
    texts_.emplace_back(label, code);
    folded_.emplace_back(FoldedHash(label), code);
    if (const std::optional<double> number = NumberInLabel(label)) {
      numbers_.emplace_back(*number, code);
      if (*number != std::floor(*number)) singles_.emplace_back(static_cast<float>(*number), code);
      if (label == std::to_string(static_cast<std::int64_t>(*number))) {
        plain_integers_.emplace_back(*number, code);
      }
    } else if (const std::optional<double> instant = ReadDate(label, DateOrder::kUnknown)) {
      instants_.emplace_back(*instant, code);
    }
    ++code;
  }
  const auto sort = [](auto&... keys) { (std::sort(keys.begin(), keys.end()), ...); };
  sort(texts_, plain_integers_, numbers_, singles_, instants_, folded_);
}

std::optional<Index> LabelIndex::Exact(std::string_view text) const {
  return OnlyMatch(texts_, text);
}

std::optional<Index> LabelIndex::OfNumber(double number) const {
  if (!IsExact(number)) return std::nullopt;
  if (const std::optional<Index> code = OnlyMatch(numbers_, number)) return code;
  return OnlyMatch(singles_, static_cast<float>(number));
}

std::optional<Index> LabelIndex::Alike(const RawCell& cell) const {
  if (cell.type == RawCell::Type::kDate) return OnlyMatch(instants_, cell.number);
  if (cell.type == RawCell::Type::kNumber) {
    const std::optional<Index> plain = OnlyMatch(plain_integers_, cell.number);
    return plain ? plain : OfNumber(cell.number);
  }
  if (cell.type != RawCell::Type::kText) return std::nullopt;
  if (const std::optional<Index> code = OnlyMatch(folded_, FoldedHash(cell.text))) return code;
  if (const std::optional<double> number = NumberInLabel(cell.text)) return OfNumber(*number);
  const std::optional<double> instant = ReadDate(cell.text, DateOrder::kUnknown);
  return instant ? OnlyMatch(instants_, *instant) : std::nullopt;
}

}  // namespace lsgdr
