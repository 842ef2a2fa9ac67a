#include "schema/json.h"

#include <utility>

#include "runtime/require.h"
#include "schema/text.h"

namespace lsgdr {
namespace {

void RequireJson(bool holds) { Require<FormatError>(holds, "The model's note is damaged."); }

bool TakeSign(Scanner& text, std::string_view sign) {
  text.TakeAll(" \t\n\r");
  return text.Take(sign);
}

char TakeByte(Scanner& text) {
  RequireJson(!text.rest.empty());
  const char byte = text.rest[0];
  text.rest.remove_prefix(1);
  return byte;
}

unsigned TakeHex(Scanner& text) {
  unsigned code = 0;
  for (int i = 0; i < 4; ++i) {
    const std::size_t digit = std::string_view("0123456789abcdef").find(AsciiLower(TakeByte(text)));
    RequireJson(digit != std::string_view::npos);
    code = 16 * code + static_cast<unsigned>(digit);
  }
  return code;
}

// After "\u". A character beyond the basic plane comes as two surrogates.
void AppendEscaped(Scanner& text, std::string& out) {
  unsigned code = TakeHex(text);
  if (code >> 10U == 0x36 && text.Take("\\u")) {
    code = 0x10000 + ((code & 0x3ffU) << 10U) + (TakeHex(text) & 0x3ffU);
  }
  const unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>((more == 0 ? 0 : 0xff80U >> more) | code >> (6 * more));
  for (unsigned left = more; left-- > 0;) {
    out += static_cast<char>(0x80U | (code >> (6 * left) & 0x3fU));
  }
}

// After the opening quote.
std::string TakeString(Scanner& text) {
  std::string out;
  while (!text.Take("\"")) {
    if (text.Take("\\u")) {
      AppendEscaped(text, out);
    } else if (text.Take("\\")) {
      const char byte = TakeByte(text);
      const std::size_t control = std::string_view("bfnrt").find(byte);
      out += control == std::string_view::npos ? byte : "\b\f\n\r\t"[control];
    } else {
      out += TakeByte(text);
    }
  }
  return out;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is bounded.
Json TakeValue(Scanner& text, int depth) {
  constexpr int kDeepest = 200;
  RequireJson(depth < kDeepest);
  Json value;
  if (TakeSign(text, "\"")) {
    value.type = Json::Type::kString;
    value.text = TakeString(text);
    return value;
  }
  const bool is_object = text.Take("{");
  if (!is_object && !text.Take("[")) {
    value.text = text.TakeAll("+-.0123456789EINaefilnrstuy");  // Python writes NaN and Infinity.
    RequireJson(!value.text.empty());
    value.type = value.text == "null" ? Json::Type::kNull : Json::Type::kWord;
    return value;
  }
  value.type = is_object ? Json::Type::kObject : Json::Type::kArray;
  while (!TakeSign(text, is_object ? "}" : "]")) {
    RequireJson(value.items.empty() || text.Take(","));
    std::string key;
    if (is_object) {
      RequireJson(TakeSign(text, "\""));
      key = TakeString(text);
      RequireJson(TakeSign(text, ":"));
    }
    value.items.push_back(TakeValue(text, depth + 1));
    value.items.back().key = std::move(key);
  }
  return value;
}

}  // namespace

Json Json::Parse(std::string_view text) {
  Scanner scanner{Trimmed(text)};
  Json value = TakeValue(scanner, 0);
  RequireJson(scanner.rest.empty());
  return value;
}

const Json& Json::operator[](std::string_view name) const {
  static const Json kNothing;
  for (const Json& item : items) {
    if (item.key == name) return item;
  }
  return kNothing;
}

}  // namespace lsgdr
