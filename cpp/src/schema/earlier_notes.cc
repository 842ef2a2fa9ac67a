#include "schema/earlier_notes.h"

#include <string>
#include <vector>

#include "runtime/require.h"
#include "schema/json.h"
#include "schema/store.h"

namespace lsgdr {
namespace {

// A note is free text, so a C++ program may have put anything under these keys.
Json NoteAsJson(const Archive& model, const char* name) {
  if (!model.Has(name)) return {};
  try {
    return Json::Parse(model.Text(name));
  } catch (const FormatError&) {
    return {};
  }
}

std::vector<std::string> TextsOf(const Json& list) {
  std::vector<std::string> texts;
  texts.reserve(list.items.size());
  for (const Json& item : list.items) texts.push_back(item.text);
  return texts;
}

TableColumn ColumnOf(const Json& entry) {
  TableColumn column{entry["name"].text};
  column.means.clear();
  for (const Json& mean : entry["means"].items) {
    const std::optional<double> value = ReadNumber(mean.text, "", DecimalMark::kUnknown);
    if (!value) throw FormatError("The model's note is damaged: a mean is not a finite number.");
    column.means.push_back(*value);
  }
  column.marks_missing = entry["marks_missing"].text == "true";
  column.unit = entry["unit"].text;
  if (column.features() == 0) {
    column.kind = TableColumn::Kind::kLeftOut;
  } else if (!entry["levels"].items.empty()) {
    column.kind = TableColumn::Kind::kCategory;
    column.labels = TextsOf(entry["levels"]);
  }
  return column;
}

TableDescription DescriptionOf(const Json& encoding) {
  TableDescription table;
  for (const Json& entry : encoding["inputs"].items) table.columns.push_back(ColumnOf(entry));
  table.fills = encoding["missing"].text == "fill";
  if (encoding["decimal"].text == "point") table.decimal = DecimalMark::kPoint;
  if (encoding["decimal"].text == "comma") table.decimal = DecimalMark::kComma;
  if (!encoding["missing_words"].is_null()) {
    table.missing_words = TextsOf(encoding["missing_words"]);
  }
  return table;
}

}  // namespace

void AddSchemaFromNotes(Archive& model) {
  if (HasTableDescription(model)) return;
  const Json python = NoteAsJson(model, "note.python");
  const Json own_note = NoteAsJson(model, "note.encoding");
  // The first release kept it in the metadata.
  const Json& encoding = own_note.is_null() ? python["metadata"]["command_line"] : own_note;
  TableDescription table;
  if (!encoding["inputs"].is_null()) {
    table = DescriptionOf(encoding);
  } else if (!python["feature_names"].is_null()) {
    table.fills = false;
    for (const Json& name : python["feature_names"].items) table.columns.push_back({name.text});
  } else if (!python["classes"].is_null()) {
    // A damaged count must not fill the memory before the model's arrays are checked against it.
    Index stored = 0;
    for (const auto& [name, array] : model.arrays()) stored += array.size();
    if (model.Count("features") > stored) return;
    table = NumberedColumns(model.Count("features"));
  } else {
    return;
  }
  table.classes = TextsOf(python["classes"]);
  WriteTableDescription(table, model);
}

}  // namespace lsgdr
