#include <array>
#include <cmath>
#include <utility>

#include "lsgdr/table_schema.h"
#include "schema/text.h"

namespace lsgdr {
namespace {

// A number in a date, or the name of a month.
struct DateField {
  int value = 0;
  std::size_t digits = 0;
  bool is_name = false;

  bool exists() const { return is_name || digits > 0; }
};

DateField TakeField(Scanner& text) {
  constexpr std::array<std::string_view, 12> kMonths = {
      "january", "february", "march",     "april",   "may",      "june",
      "july",    "august",   "september", "october", "november", "december"};
  int number = 0;
  for (const std::string_view month : kMonths) {
    ++number;
    for (std::size_t letters = month.size(); letters >= 3; --letters) {
      if (text.TakeInAnyCase(month.substr(0, letters))) return {number, 0, true};
    }
  }
  const std::string_view digits = text.TakeDigits();
  if (digits.size() > 4) return {};
  return {static_cast<int>(ValueOfDigits(digits)), digits.size(), false};
}

// The days since 1970 in the Gregorian calendar.
std::optional<double> DaysOf(int year, int month, int day) {
  constexpr std::array<int, 13> kBefore = {0,   31,  59,  90,  120, 151, 181,
                                           212, 243, 273, 304, 334, 365};
  if (year < 1 || month < 1 || month > 12 || day < 1) return std::nullopt;
  const auto leap_days = [](int until) { return until / 4 - until / 100 + until / 400; };
  const auto start = [&](int months) {
    return 365 * (year - 1970) + leap_days(months >= 2 ? year : year - 1) - leap_days(1969) +
           kBefore[months];
  };
  if (day > start(month) - start(month - 1)) return std::nullopt;
  return start(month - 1) + day - 1;
}

std::optional<double> TakeDays(Scanner& text, DateOrder order) {
  constexpr std::string_view kSeparators = "-/., ";
  DateField first = TakeField(text);
  const std::string_view separator = text.TakeAll(kSeparators);
  DateField second = TakeField(text);
  if (!first.exists() || !second.exists()) return std::nullopt;
  if (text.rest.empty()) {  // A month: 2025-03 or Mar 2025.
    if (first.is_name && second.digits == 4) return DaysOf(second.value, first.value, 1);
    if (first.digits != 4 || second.digits != 2 || separator != "-") return std::nullopt;
    return DaysOf(first.value, second.value, 1);
  }
  text.TakeAll(kSeparators);
  const DateField third = TakeField(text);
  if (third.digits == 0) return std::nullopt;
  if (first.digits == 4) return DaysOf(first.value, second.value, third.value);
  if (third.digits != 2 && third.digits != 4) return std::nullopt;
  if (first.is_name == second.is_name && (first.is_name || order == DateOrder::kUnknown)) {
    return std::nullopt;
  }
  if (first.is_name || (!second.is_name && order == DateOrder::kMonthFirst)) {
    std::swap(first, second);
  }
  const int century = third.digits == 4 ? 0 : third.value < 69 ? 2000 : 1900;  // As in POSIX.
  return DaysOf(century + third.value, second.value, first.value);
}

// Whole seconds and their fraction. Added last, the fraction rounds as that of a count of ticks.
struct ClockTime {
  double seconds = 0;
  double fraction = 0;
};

std::optional<ClockTime> TakeClockTime(Scanner& text) {
  const std::string_view hours = text.TakeDigits();
  if (hours.empty() || hours.size() > 2 || !text.Take(":")) return std::nullopt;
  const std::string_view minutes = text.TakeDigits();
  const std::string_view seconds = text.Take(":") ? text.TakeDigits() : "00";
  if (minutes.size() != 2 || seconds.size() != 2 || minutes > "59" || seconds > "60") {
    return std::nullopt;
  }
  const std::string_view fraction = text.Take(".") ? text.TakeDigits().substr(0, 9) : "";
  double hour = ValueOfDigits(hours);
  text.TakeAll(" ");
  if (text.TakeInAnyCase("am")) hour = std::fmod(hour, 12);
  if (text.TakeInAnyCase("pm")) hour = std::fmod(hour, 12) + 12;
  if (hour > 24) return std::nullopt;
  return ClockTime{3600 * hour + 60 * ValueOfDigits(minutes) + ValueOfDigits(seconds),
                   ValueOfDigits(fraction) / std::pow(10.0, static_cast<double>(fraction.size()))};
}

// The seconds by which a zone is ahead of UTC.
std::optional<double> ReadZone(Scanner text) {
  text.TakeAll(" ");
  if (!text.Take("Z") && !text.Take("UTC")) text.Take("GMT");
  if (text.rest.empty()) return 0;
  const bool is_ahead = text.Take("+");
  if (!is_ahead && !text.Take("-")) return std::nullopt;
  const std::string_view digits = text.TakeDigits();
  if (digits.size() != 2 && digits.size() != 4) return std::nullopt;
  const std::string_view minutes = text.Take(":") ? text.TakeDigits() : digits.substr(2);
  if (!text.rest.empty() || minutes.size() > 2) return std::nullopt;
  const double seconds = 3600 * ValueOfDigits(digits.substr(0, 2)) + 60 * ValueOfDigits(minutes);
  return is_ahead ? seconds : -seconds;
}

}  // namespace

std::optional<double> ReadDate(std::string_view text, DateOrder order) {
  Scanner scanner{Trimmed(text)};
  const bool is_time_alone = scanner.rest.find(':') <= 2;
  const std::optional<double> days = is_time_alone ? 0 : TakeDays(scanner, order);
  if (!days) return std::nullopt;
  if (scanner.rest.empty()) return *days * kSecondsInDay;
  scanner.TakeAll("T, ");
  const std::optional<ClockTime> time = TakeClockTime(scanner);
  const std::optional<double> zone = ReadZone(scanner);
  if (!time || !zone) return std::nullopt;
  return (*days * kSecondsInDay + time->seconds - *zone) + time->fraction;
}

std::optional<double> ReadDuration(std::string_view text) {
  Scanner scanner{Trimmed(text)};
  const double sign = scanner.Take("-") ? -1 : 1;  // Of the days alone.
  const std::string_view days = scanner.TakeDigits();
  if (days.empty() || days.size() > 9 || !scanner.Take(" day")) return std::nullopt;
  scanner.TakeAll("s, +");
  const std::optional<ClockTime> time = scanner.rest.empty() ? ClockTime{} : TakeClockTime(scanner);
  if (!time || !scanner.rest.empty()) return std::nullopt;
  return (sign * ValueOfDigits(days) * kSecondsInDay + time->seconds) + time->fraction;
}

}  // namespace lsgdr
