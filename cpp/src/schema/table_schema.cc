#include "lsgdr/table_schema.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "archive/archive.h"
#include "runtime/require.h"
#include "schema/labels.h"
#include "schema/store.h"
#include "schema/text.h"

namespace lsgdr {
namespace {

using Kind = TableColumn::Kind;

bool HasLabels(const TableColumn& column) {
  return column.kind == Kind::kCategory || column.kind == Kind::kEffects;
}

bool PartsFitKind(const TableColumn& column) {
  const std::size_t width = column.means.size();
  if (HasLabels(column) == column.labels.empty()) return false;
  switch (column.kind) {
    case Kind::kLeftOut:
      return column.features() == 0;
    case Kind::kCategory:
      return width + 1 == column.labels.size();
    case Kind::kEffects:
      return column.effects.size() == width * column.labels.size();
    case Kind::kDate:
      return width == 1 + 2 * column.periods.size() &&
             std::all_of(column.periods.begin(), column.periods.end(),
                         [](double period) { return period >= 1; });
    case Kind::kNumber:
    case Kind::kDuration:
      return width == 1;
  }
  return false;
}

void CheckColumn(const TableColumn& column) {
  Require(PartsFitKind(column), "Column '", column.name,
          "' has labels, means, effects or periods that do not fit its kind.");
  for (const auto* values :
       {&column.means, &column.effects, &column.periods, &column.missing_codes}) {
    Require(std::all_of(values->begin(), values->end(), [](double v) { return std::isfinite(v); }),
            "Column '", column.name, "' holds NaN or infinity, but its values must be finite.");
  }
}

CellState WriteMeans(const TableColumn& column, CellState state, double* features) {
  std::copy(column.means.begin(), column.means.end(), features);
  return state;
}

CellState WriteGap(const TableColumn& column, double* features) {
  if (!column.marks_missing) return WriteMeans(column, CellState::kUnknownGap, features);
  features[column.means.size()] = 1;
  return WriteMeans(column, CellState::kMarkedGap, features);
}

CellState WriteLabel(const TableColumn& column, std::optional<Index> code, double* features) {
  if (!code) return WriteMeans(column, CellState::kUnseenLabel, features);
  const auto width = static_cast<Index>(column.means.size());
  if (column.kind == Kind::kEffects) {
    std::copy_n(column.effects.begin() + *code * width, width, features);
  } else {
    std::fill_n(features, width, 0.0);
    if (*code > 0) features[*code - 1] = 1;
  }
  return CellState::kKnown;
}

void WriteDate(const TableColumn& column, double seconds, double* features) {
  constexpr double kSecondsInYear = 365.2425 * kSecondsInDay;
  constexpr double kTurn = 6.283185307179586;
  *features++ = seconds / kSecondsInYear;
  for (const double period : column.periods) {
    const double angle = kTurn * (std::fmod(seconds, period) / period);
    *features++ = std::sin(angle);
    *features++ = std::cos(angle);
  }
}

// The number or the seconds in a cell, if it is of the column's kind.
std::optional<double> ValueIn(const TableColumn& column, const RawCell& cell, DecimalMark decimal) {
  if (cell.type == RawCell::Type::kText) {
    if (column.kind == Kind::kDate) return ReadDate(cell.text, column.date_order);
    if (column.kind == Kind::kDuration) return ReadDuration(cell.text);
    const std::optional<double> number = ReadNumber(cell.text, column.unit, decimal);
    return number ? number : ReadTruth(cell.text);
  }
  const bool fits = column.kind == Kind::kDate ? cell.type == RawCell::Type::kDate
                    : column.kind == Kind::kDuration
                        ? cell.type == RawCell::Type::kDuration
                        : cell.type == RawCell::Type::kNumber && column.unit != "%";
  return fits && std::isfinite(cell.number) ? std::optional(cell.number) : std::nullopt;
}

bool IsAmong(const std::vector<double>& codes, double value) {
  constexpr double kSinglePrecision = 0x1p-23;  // A code such as 1e20 may have been rounded to it.
  return std::any_of(codes.begin(), codes.end(), [&](double code) {
    return std::abs(value - code) <= kSinglePrecision * std::abs(code);
  });
}

}  // namespace

struct TableSchema::Parts {
  TableDescription description;
  std::vector<Index> first_features = {0};
  std::vector<std::unique_ptr<LabelIndex>> labels;  // Null for a column that has none.
  std::vector<std::pair<std::string_view, Index>> names;
  std::vector<double> missing_numbers;  // Those among the missing words.

  bool IsGap(const RawCell& cell) const {
    if (cell.type != RawCell::Type::kText) {
      return cell.type == RawCell::Type::kMissing || std::isnan(cell.number);
    }
    const std::vector<std::string>& words = description.missing_words;
    const std::string_view text = Trimmed(cell.text);
    return text.empty() || std::find(words.begin(), words.end(), text) != words.end();
  }
};

TableSchema::TableSchema(TableDescription description) {
  auto parts = std::make_shared<Parts>();
  parts->description = std::move(description);
  for (const TableColumn& column : parts->description.columns) {
    CheckColumn(column);
    parts->names.emplace_back(column.name, parts->names.size());
    parts->first_features.push_back(parts->first_features.back() + column.features());
    parts->labels.push_back(HasLabels(column) ? std::make_unique<LabelIndex>(column.labels)
                                              : nullptr);
  }
  for (const std::string& word : parts->description.missing_words) {
    if (const std::optional<double> number = ReadNumber(word, "", DecimalMark::kUnknown)) {
      parts->missing_numbers.push_back(*number);
    }
  }
  std::sort(parts->names.begin(), parts->names.end());
  parts_ = std::move(parts);
}

bool TableSchema::IsIn(const Model& model) { return HasTableDescription(model.archive()); }

TableSchema TableSchema::Of(const Model& model) {
  if (!IsIn(model)) return TableSchema(NumberedColumns(model.features()));
  try {
    TableSchema schema(ReadTableDescription(model.archive()));
    Require(schema.features() == model.features(), "It does not give the model's features.");
    return schema;
  } catch (const InvalidArgument& error) {
    throw FormatError(Join("The model's schema is damaged. ", error.what()));
  }
}

Model TableSchema::AttachedTo(const Model& model) const {
  Require(features() == model.features(), "The schema gives ", features(),
          " features, but must give the model's ", model.features(), ".");
  Archive archive = model.archive();
  WriteTableDescription(description(), archive);
  return Model(std::move(archive));
}

const TableDescription& TableSchema::description() const { return parts_->description; }
Index TableSchema::columns() const { return static_cast<Index>(parts_->names.size()); }
Index TableSchema::features() const { return parts_->first_features.back(); }
const TableColumn& TableSchema::column(Index column) const { return description().columns[column]; }
Index TableSchema::first_feature(Index column) const { return parts_->first_features[column]; }

std::optional<Index> TableSchema::Find(std::string_view name) const {
  const auto& names = parts_->names;
  const auto found = std::lower_bound(names.begin(), names.end(), std::pair(name, Index{0}));
  return found != names.end() && found->first == name ? std::optional(found->second) : std::nullopt;
}

CellState TableSchema::Encode(Index column, const RawCell& cell, double* features) const {
  const TableColumn& own = parts_->description.columns[column];
  if (own.features() == 0) return CellState::kKnown;
  if (own.marks_missing) features[own.means.size()] = 0;
  RawCell trimmed = cell;
  const LabelIndex* labels = parts_->labels[column].get();
  if (cell.type == RawCell::Type::kText) {
    trimmed.text = Trimmed(cell.text);
    const std::optional<Index> code = labels ? labels->Exact(trimmed.text) : std::nullopt;
    if (code) return WriteLabel(own, code, features);
  }
  if (parts_->IsGap(trimmed)) return WriteGap(own, features);
  if (labels) return WriteLabel(own, labels->Alike(trimmed), features);

  const std::optional<double> value = ValueIn(own, trimmed, parts_->description.decimal);
  if (!value) return WriteMeans(own, CellState::kInvalid, features);
  if (own.kind == Kind::kNumber &&
      (IsAmong(own.missing_codes, *value) || IsAmong(parts_->missing_numbers, *value))) {
    return WriteGap(own, features);
  }
  if (own.kind == Kind::kDate) {
    WriteDate(own, *value, features);
  } else {
    *features = own.kind == Kind::kDuration ? *value / kSecondsInDay : *value;
  }
  return CellState::kKnown;
}

bool TableSchema::Refuses(CellState state) const {
  const bool is_gap = state == CellState::kMarkedGap || state == CellState::kUnknownGap;
  return state == CellState::kInvalid || (is_gap && !description().fills);
}

std::string TableSchema::Refusal(Index column, const RawCell& cell) const {
  const TableColumn& own = description().columns[column];
  if (parts_->IsGap(cell)) {
    return Join("Column '", own.name, "' is missing, but this model takes no missing cells.");
  }
  constexpr std::size_t kMostShown = 40;
  const std::string found = cell.type == RawCell::Type::kText
                                ? Join("'", cell.text.substr(0, kMostShown), "'")
                            : cell.type == RawCell::Type::kNumber ? Join("the number ", cell.number)
                            : cell.type == RawCell::Type::kDate   ? "a date"
                                                                  : "a duration";
  const std::string wanted = own.kind == Kind::kDate       ? "dates"
                             : own.kind == Kind::kDuration ? "durations"
                             : own.unit.empty()            ? "finite numbers"
                                                           : "numbers in " + own.unit;
  return Join("Column '", own.name, "' has ", found, ", but must hold ", wanted, ".");
}

bool TableSchema::EncodeRow(const RawCell* cells, double* features, CellState* states) const {
  bool has_unknown = false;
  for (Index j = 0; j < columns(); ++j) {
    const CellState state = Encode(j, cells[j], features + first_feature(j));
    if (Refuses(state)) throw InvalidArgument(Refusal(j, cells[j]));
    has_unknown = has_unknown || IsUnknown(state);
    if (states) states[j] = state;
  }
  return has_unknown;
}

void TableSchema::MarkUnknown(const CellState* states, double* features) const {
  for (Index j = 0; j < columns(); ++j) {
    std::fill(features + first_feature(j), features + first_feature(j + 1),
              IsUnknown(states[j]) ? 1.0 : 0.0);
  }
}

}  // namespace lsgdr
