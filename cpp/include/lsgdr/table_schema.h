// How the raw cells of a table become a model's features. A model file holds its schema, so that a
// row gives the same bits in Python, on the command line and here.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lsgdr/model.h"

namespace lsgdr {

struct RawCell {
  enum class Type : std::uint8_t { kMissing, kNumber, kText, kDate, kDuration };

  // NaN is a missing cell. A boolean is 0 or 1.
  static RawCell Number(double value) { return {Type::kNumber, value, {}}; }
  // UTF-8, which must outlive the cell. It may spell a number, a date or a missing cell.
  static RawCell Text(std::string_view text) { return {Type::kText, 0, text}; }
  // Since the start of 1970 in UTC. A time without a zone counts as UTC.
  static RawCell Date(double seconds) { return {Type::kDate, seconds, {}}; }
  static RawCell Duration(double seconds) { return {Type::kDuration, seconds, {}}; }

  Type type = Type::kMissing;
  double number = 0;
  std::string_view text;
};

// What became of a cell. In every state but the first, its features are the column's means.
enum class CellState : std::uint8_t {
  kKnown,
  kMarkedGap,    // Missing, in a column whose gaps the fit learned from.
  kUnknownGap,   // Missing, in a column that had no gaps or too few.
  kUnseenLabel,  // Not among the column's labels.
  kInvalid,      // Such as a word or infinity among numbers, or a bare number among dates.
};

// Whether the fit says nothing of such a cell, so that a prediction is less sure than it seems.
constexpr bool IsUnknown(CellState state) {
  return state == CellState::kUnknownGap || state == CellState::kUnseenLabel;
}

// With kUnknown the decimal mark is a point, and commas do not group thousands.
enum class DecimalMark : std::uint8_t { kUnknown, kPoint, kComma };
// Of dates such as 03/04/2025. With kUnknown they are refused.
enum class DateOrder : std::uint8_t { kUnknown, kDayFirst, kMonthFirst };

struct TableColumn {
  // With the features that each kind gives.
  enum class Kind : std::uint8_t {
    kLeftOut,   // None. Its cells are not looked at.
    kNumber,    // The number.
    kCategory,  // For each label but the first, which is the baseline, 1 if the cell has it.
    kEffects,   // The label's row of `effects`.
    kDate,      // Years since 1970, then a sine and a cosine for each of `periods`.
    kDuration,  // Days.
  };

  std::string name;
  Kind kind = Kind::kNumber;
  // One for each of those features. They stand in for a cell that is missing or unseen.
  std::vector<double> means = {0};
  // Whether one more feature follows, which is 1 if the cell is missing.
  bool marks_missing = false;
  std::vector<std::string> labels = {};
  std::vector<double> effects = {};        // labels x means, row by row.
  std::vector<double> periods = {};        // In seconds.
  std::vector<double> missing_codes = {};  // Numbers, such as -999, that stand for a missing cell.
  std::string unit = {};                   // Written beside a number, such as "$" or "kg".
  DateOrder date_order = DateOrder::kUnknown;

  Index features() const { return static_cast<Index>(means.size()) + (marks_missing ? 1 : 0); }
};

struct TableDescription {
  std::vector<TableColumn> columns;
  // If false, EncodeRow refuses a missing cell.
  bool fills = true;
  DecimalMark decimal = DecimalMark::kUnknown;
  // These and blank text are missing cells, unless they are labels. They are those of pandas.
  std::vector<std::string> missing_words = {"NA",   "N/A",  "n/a",  "NaN",  "nan",  "-NaN", "-nan",
                                            "NULL", "null", "None", "<NA>", "#N/A", "#NA",  "NaT"};
  // The label of each of a classifier's codes, if they are known.
  std::vector<std::string> classes = {};
};

// Immutable: copies share their contents, and any number of threads may use one at once.
class LSGDR_EXPORT TableSchema {
 public:
  // Throws InvalidArgument if the parts of a column do not fit its kind.
  explicit TableSchema(TableDescription description);
  // The model's own. One that has none takes numbers named x0, x1 and so on, with no gaps. Throws
  // FormatError if the schema is damaged.
  static TableSchema Of(const Model& model);
  static bool IsIn(const Model& model);
  // The same model, holding this schema.
  Model AttachedTo(const Model& model) const;

  const TableDescription& description() const;
  Index columns() const;
  Index features() const;
  const TableColumn& column(Index column) const;
  // A column's features lie side by side, from this one.
  Index first_feature(Index column) const;
  // The first column of exactly this name.
  std::optional<Index> Find(std::string_view name) const;

  // Writes column(column).features() values. It neither allocates nor throws.
  //
  // A label matches as it is written or, if only one label fits, as the same number (1, "01",
  // "true"), as the same instant, or in another case or spacing or with a final stop.
  CellState Encode(Index column, const RawCell& cell, double* features) const;
  // Whether EncodeRow refuses a cell in this state, and the sentence that says why.
  bool Refuses(CellState state) const;
  std::string Refusal(Index column, const RawCell& cell) const;

  // From columns() cells, writes features() values and, unless it is null, columns() `states`. It
  // returns whether any cell IsUnknown. It allocates only to throw InvalidArgument.
  bool EncodeRow(const RawCell* cells, double* features, CellState* states = nullptr) const;
  // From a row's states, writes 1 for each feature of a cell that IsUnknown, and 0 for the others.
  void MarkUnknown(const CellState* states, double* features) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

// How a schema reads text. None of them depends on the locale, and only FoldLabel allocates.
//
// Such as "1,234.5", "(12)" for -12, or "$3" given that unit. A percentage must have its sign.
LSGDR_EXPORT std::optional<double> ReadNumber(std::string_view text, std::string_view unit,
                                              DecimalMark decimal);
// The seconds of a RawCell::Date, from ISO 8601, "4 Mar 2025", "03/04/2025 2:30 PM" or a time of
// day.
LSGDR_EXPORT std::optional<double> ReadDate(std::string_view text, DateOrder order);
// The seconds of "2 days 03:00:00", as pandas writes it.
LSGDR_EXPORT std::optional<double> ReadDuration(std::string_view text);
// What the spellings of a label have in common, such as "South" and "SOUTH.".
LSGDR_EXPORT std::string FoldLabel(std::string_view text);

}  // namespace lsgdr
