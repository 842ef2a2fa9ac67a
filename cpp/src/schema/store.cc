// "schema.numbers" holds the fields in the order of VisitTable, each list after its length. A text
// has its length there, and its bytes in "schema.texts".
#include "schema/store.h"

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "runtime/require.h"

namespace lsgdr {
namespace {

constexpr const char* kSchemaNumbers = "schema.numbers";
constexpr const char* kSchemaTexts = "schema.texts";

template <typename Visitor, typename Description>
void VisitTable(Visitor& visit, Description& table) {
  const auto number = [&](auto& value) { visit.Number(value); };
  const auto text = [&](auto& value) { visit.Text(value); };
  visit.Choice(table.fills, true);
  visit.Choice(table.decimal, DecimalMark::kComma);
  visit.List(table.missing_words, text);
  visit.List(table.classes, text);
  visit.List(table.columns, [&](auto& column) {
    visit.Text(column.name);
    visit.Choice(column.kind, TableColumn::Kind::kDuration);
    visit.List(column.means, number);
    visit.Choice(column.marks_missing, true);
    visit.List(column.labels, text);
    visit.List(column.effects, number);
    visit.List(column.periods, number);
    visit.List(column.missing_codes, number);
    visit.Text(column.unit);
    visit.Choice(column.date_order, DateOrder::kMonthFirst);
  });
}

struct FieldWriter {
  std::vector<double> numbers;
  std::string texts;

  void Number(double value) { numbers.push_back(value); }
  template <typename T>
  void Choice(T value, T /*last*/) {
    Number(static_cast<int>(value));
  }
  void Text(const std::string& text) {
    Number(static_cast<double>(text.size()));
    texts += text;
  }
  template <typename T, typename Each>
  void List(const std::vector<T>& items, Each each) {
    Number(static_cast<double>(items.size()));
    for (const T& item : items) each(item);
  }
};

class FieldReader {
 public:
  explicit FieldReader(const Archive& model)
      : numbers_(model.Array(kSchemaNumbers, Archive::kAny, 1)), texts_(model.Text(kSchemaTexts)) {}

  void Number(double& value) {
    Require<FormatError>(next_ < numbers_.size(), "The model's schema ends too soon.");
    value = numbers_(next_++);
  }
  template <typename T>
  void Choice(T& value, T last) {
    value = static_cast<T>(CountUpTo(static_cast<std::size_t>(last)));
  }
  void Text(std::string& text) {
    text = texts_.substr(0, CountUpTo(texts_.size()));
    texts_.remove_prefix(text.size());
  }
  template <typename T, typename Each>
  void List(std::vector<T>& items, Each each) {
    items.clear();
    for (std::size_t left = CountUpTo(numbers_.size()); left > 0; --left) {
      each(items.emplace_back());
    }
  }
  bool done() const { return next_ == numbers_.size() && texts_.empty(); }

 private:
  std::size_t CountUpTo(std::size_t most) {
    double value = 0;
    Number(value);
    Require<FormatError>(
        value >= 0 && value <= static_cast<double>(most) && value == std::floor(value),
        "The model's schema holds ", value, " in place of a count up to ", most, ".");
    return static_cast<std::size_t>(value);
  }

  const Matrix& numbers_;
  std::string_view texts_;
  Index next_ = 0;
};

}  // namespace

TableDescription NumberedColumns(Index count) {
  TableDescription table;
  table.fills = false;
  for (Index j = 0; j < count; ++j) table.columns.push_back({"x" + std::to_string(j)});
  return table;
}

bool HasTableDescription(const Archive& model) { return model.Has(kSchemaNumbers); }

void WriteTableDescription(const TableDescription& table, Archive& model) {
  FieldWriter writer;
  VisitTable(writer, table);
  model.Erase(kSchemaNumbers);
  Matrix& numbers = model.Sum(kSchemaNumbers, static_cast<Index>(writer.numbers.size()));
  std::copy(writer.numbers.begin(), writer.numbers.end(), numbers.data());
  model.SetText(kSchemaTexts, std::move(writer.texts));
}

TableDescription ReadTableDescription(const Archive& model) {
  FieldReader reader(model);
  TableDescription table;
  VisitTable(reader, table);
  Require<FormatError>(reader.done(), "The model's schema goes on after its last column.");
  return table;
}

}  // namespace lsgdr
