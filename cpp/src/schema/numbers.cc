#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "lsgdr/table_schema.h"
#include "schema/text.h"

namespace lsgdr {
namespace {

// Digits and a power of ten. With no decimal mark, strtod reads them alike in every locale.
class Decimal {
 public:
  void Append(std::string_view digits, bool is_fraction) {
    for (const char digit : digits) {
      if (is_fraction) --power_;
      if (size_ == kMostDigits) {
        ++power_;
      } else if (size_ > 0 || digit != '0') {
        text_[size_++] = digit;
      }
    }
  }

  double Value(double exponent) {
    if (size_ == 0) return 0;
    constexpr double kBeyondAnyDouble = 9999;
    const double power = std::clamp(power_ + exponent, -kBeyondAnyDouble, kBeyondAnyDouble);
    (void)std::snprintf(&text_[size_], text_.size() - size_, "e%d", static_cast<int>(power));
    return std::strtod(text_.data(), nullptr);
  }

 private:
  static constexpr std::size_t kMostDigits = 100;
  std::array<char, kMostDigits + 8> text_{};
  std::size_t size_ = 0;
  double power_ = 0;
};

// Leaves the bare number, and returns its sign, or 0 if the text cannot be a number.
double TakeSignAndUnit(Scanner& text, std::string_view unit) {
  const bool in_brackets = text.Take("(");  // An accountant's minus.
  if (in_brackets && !text.TakeFromEnd(")")) return 0;
  const auto take_sign = [&] { return text.Take("-") ? -1 : text.Take("+") ? 1 : 0; };
  int sign = in_brackets ? -1 : take_sign();
  if (!unit.empty()) {
    if (text.TakeFromEnd(unit)) {
      text.TakeFromEnd(" ");
    } else if (unit == "%") {  // A workbook stores 12% as 0.12, so a bare number could mean either.
      return 0;
    } else if (text.Take(unit)) {
      text.Take(" ");
      if (sign == 0) sign = take_sign();
    }
  }
  return sign < 0 ? -1 : 1;
}

std::string_view GroupMarks(DecimalMark decimal) {
  if (decimal == DecimalMark::kUnknown) return "' ";
  return decimal == DecimalMark::kComma ? ".' " : ",' ";
}

}  // namespace

std::optional<double> ReadNumber(std::string_view text, std::string_view unit,
                                 DecimalMark decimal) {
  Scanner scanner{Trimmed(text)};
  const double sign = TakeSignAndUnit(scanner, unit);
  Decimal number;
  const std::string_view whole = scanner.TakeDigits();
  number.Append(whole, false);
  const bool may_group = !whole.empty() && whole.size() <= 3 && whole[0] != '0';
  while (may_group) {
    const std::string_view marks = scanner.TakeAll(GroupMarks(decimal));
    if (marks.empty()) break;
    const std::string_view group = scanner.TakeDigits();
    if (marks.size() != 1 || group.size() != 3) return std::nullopt;
    number.Append(group, false);
  }
  std::string_view fraction;
  if (scanner.Take(decimal == DecimalMark::kComma ? "," : ".")) fraction = scanner.TakeDigits();
  number.Append(fraction, true);
  double exponent = 0;
  if (scanner.TakeInAnyCase("e")) {
    const bool is_negative = !scanner.Take("+") && scanner.Take("-");
    const std::string_view digits = scanner.TakeDigits();
    if (digits.empty()) return std::nullopt;
    exponent = is_negative ? -ValueOfDigits(digits) : ValueOfDigits(digits);
  }
  if (sign == 0 || !scanner.rest.empty() || (whole.empty() && fraction.empty())) {
    return std::nullopt;
  }
  const double value = sign * number.Value(exponent);
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

}  // namespace lsgdr
