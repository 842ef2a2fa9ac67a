// The table's schema. Cells come as a matrix, as one column, or as rows of Python's objects.
#include <pybind11/stl.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

#include "lsgdr/table_schema.h"
#include "lsgdr/table_tally.h"
#include "support.h"

namespace lsgdr::python {
namespace {

using States = py::array_t<std::uint8_t>;
using Texts = std::vector<std::string_view>;

// The features of cell_at(row, column) for some adjacent columns, and each cell's state.
template <typename CellAt>
py::tuple EncodeCells(const TableSchema& schema, Index rows, Index first, Index count,
                      CellAt cell_at) {
  if (first < 0 || first + count > schema.columns()) throw py::index_error("No such column.");
  const Index start = schema.first_feature(first);
  States states({rows, count});
  std::uint8_t* state = states.mutable_data();
  const Doubles features =
      FillArray(rows, schema.first_feature(first + count) - start, [&](MatrixView out) {
        for (Index i = 0; i < rows; ++i) {
          for (Index j = first; j < first + count; ++j) {
            double* place = out.data + i * out.cols + (schema.first_feature(j) - start);
            *state++ = static_cast<std::uint8_t>(schema.Encode(j, cell_at(i, j - first), place));
          }
        }
      });
  return py::make_tuple(features, states);
}

py::tuple EncodeNumbers(const TableSchema& schema, Index first, const Doubles& array,
                        RawCell::Type type) {
  const ConstMatrixView values = ViewOfArray(array);
  return EncodeCells(schema, values.rows, first, values.cols,
                     [&](Index i, Index j) { return RawCell{type, values(i, j), {}}; });
}

py::tuple EncodeTexts(const TableSchema& schema, Index column, const Texts& texts) {
  return EncodeCells(schema, static_cast<Index>(texts.size()), column, 1,
                     [&](Index i, Index) { return RawCell::Text(texts[i]); });
}

// For None, a float, a small integer or a string.
std::optional<RawCell> PlainCell(py::handle object) {
  if (object.is_none()) return RawCell{};
  if (PyFloat_Check(object.ptr())) return RawCell::Number(PyFloat_AS_DOUBLE(object.ptr()));
  if (PyUnicode_Check(object.ptr())) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(object.ptr(), &size);
    if (text == nullptr) throw py::error_already_set();
    return RawCell::Text({text, static_cast<std::size_t>(size)});
  }
  if (!PyLong_Check(object.ptr())) return std::nullopt;
  int overflow = 0;
  const auto whole = PyLong_AsLongLongAndOverflow(object.ptr(), &overflow);
  return overflow == 0 ? std::optional(RawCell::Number(static_cast<double>(whole))) : std::nullopt;
}

CellState EncodeObject(const TableSchema& schema, Index column, py::handle object,
                       const py::function& simplify, double* features) {
  if (const std::optional<RawCell> cell = PlainCell(object)) {
    const CellState state = schema.Encode(column, *cell, features);
    if (state != CellState::kUnseenLabel && state != CellState::kInvalid) return state;
  }
  const py::object simple = simplify(object, column);
  if (const std::optional<RawCell> cell = PlainCell(simple)) {
    return schema.Encode(column, *cell, features);
  }
  const auto [type, seconds] = simple.cast<std::pair<RawCell::Type, double>>();
  return schema.Encode(column, {type, seconds, {}}, features);
}

// Each row is a tuple with a cell for each column that has features. simplify(cell, column) gives
// a plain cell, or a type and seconds. The highest state comes last.
py::tuple EncodeRows(const TableSchema& schema, const py::list& rows,
                     const py::function& simplify) {
  const auto count = static_cast<Index>(rows.size());
  Doubles features({count, schema.features()});
  States states({count, schema.columns()});
  double* out = features.mutable_data();
  std::uint8_t* state = states.mutable_data();
  CellState highest = CellState::kKnown;
  for (Index i = 0; i < count; ++i) {
    const py::tuple row = rows[i];
    Py_ssize_t next = 0;
    for (Index j = 0; j < schema.columns(); ++j) {
      CellState own = CellState::kKnown;
      if (const Index width = schema.column(j).features(); width > 0) {
        const py::handle object = PyTuple_GetItem(row.ptr(), next++);
        if (!object) throw py::error_already_set();
        own = EncodeObject(schema, j, object, simplify, out);
        out += width;
      }
      highest = std::max(highest, own);
      *state++ = static_cast<std::uint8_t>(own);
    }
  }
  return py::make_tuple(features, states, static_cast<int>(highest));
}

// NaN for each text that `read` refuses.
template <typename Read>
Doubles ReadEach(const Texts& texts, Read read) {
  Doubles values(static_cast<Index>(texts.size()));
  std::transform(texts.begin(), texts.end(), values.mutable_data(),
                 [&](std::string_view text) { return read(text).value_or(NAN); });
  return values;
}

// Tallies travel between processes as the rows of an array.
using Tallies = std::vector<NumberTally>;
using PackedTallies = py::array_t<double, py::array::c_style | py::array::forcecast>;
constexpr Index kTallyWidth = sizeof(NumberTally) / sizeof(double);

PackedTallies Packed(const Tallies& tallies) {
  return PackedTallies({static_cast<Index>(tallies.size()), kTallyWidth},
                       reinterpret_cast<const double*>(tallies.data()));
}

Tallies Unpacked(const PackedTallies& array) {
  Tallies tallies(array.size() / kTallyWidth);
  if (!tallies.empty()) {
    std::memcpy(static_cast<void*>(tallies.data()), array.data(),
                tallies.size() * sizeof(NumberTally));
  }
  return tallies;
}

PackedTallies TallyTable(const Table& x, const Doubles& weights) {
  Tallies tallies(x.cols());
  const ConstMatrixView view = ViewOfArray(weights);
  WithoutGil([&] { TallyNumbers(x, view, tallies.data()); });
  return Packed(tallies);
}

PackedTallies MergeTallies(const PackedTallies& earlier, const PackedTallies& later) {
  Tallies merged = Unpacked(earlier);
  const Tallies more = Unpacked(later);
  for (std::size_t j = 0; j < merged.size(); ++j) merged[j].Merge(more.at(j));
  return Packed(merged);
}

// For each column: the number of its values, their mean, and a code or 0 on each side of zero.
Doubles ReadTallies(const PackedTallies& packed, bool finds_codes) {
  const Tallies tallies = Unpacked(packed);
  return FillArray(static_cast<Index>(tallies.size()), 4, [&](MatrixView out) {
    for (Index j = 0; j < out.rows; ++j) {
      const NumberTally& tally = tallies[j];
      out(j, 0) = tally.count;
      out(j, 1) = tally.Mean(finds_codes);
      Index side = 2;
      for (const NumberTally::Farthest& end : {tally.negative, tally.positive}) {
        const bool is_code = finds_codes && tally.IsCode(end);
        out(j, 0) -= is_code ? end.count : 0;
        out(j, side++) = is_code ? end.value : 0;
      }
    }
  });
}

void BindDescription(py::module_& module) {
  using Kind = TableColumn::Kind;
  py::enum_<RawCell::Type>(module, "CellType")
      .value("number", RawCell::Type::kNumber)
      .value("date", RawCell::Type::kDate)
      .value("duration", RawCell::Type::kDuration);
  py::enum_<CellState>(module, "CellState")
      .value("known", CellState::kKnown)
      .value("marked_gap", CellState::kMarkedGap)
      .value("unknown_gap", CellState::kUnknownGap)
      .value("unseen_label", CellState::kUnseenLabel)
      .value("invalid", CellState::kInvalid);
  py::enum_<DecimalMark>(module, "DecimalMark")
      .value("unknown", DecimalMark::kUnknown)
      .value("point", DecimalMark::kPoint)
      .value("comma", DecimalMark::kComma);
  py::enum_<DateOrder>(module, "DateOrder")
      .value("unknown", DateOrder::kUnknown)
      .value("day_first", DateOrder::kDayFirst)
      .value("month_first", DateOrder::kMonthFirst);
  py::enum_<Kind>(module, "ColumnKind")
      .value("left_out", Kind::kLeftOut)
      .value("number", Kind::kNumber)
      .value("category", Kind::kCategory)
      .value("effects", Kind::kEffects)
      .value("date", Kind::kDate)
      .value("duration", Kind::kDuration);
  py::class_<TableColumn>(module, "TableColumn")
      .def(py::init<>())
      .def_readwrite("name", &TableColumn::name)
      .def_readwrite("kind", &TableColumn::kind)
      .def_readwrite("means", &TableColumn::means)
      .def_readwrite("marks_missing", &TableColumn::marks_missing)
      .def_readwrite("labels", &TableColumn::labels)
      .def_readwrite("effects", &TableColumn::effects)
      .def_readwrite("periods", &TableColumn::periods)
      .def_readwrite("missing_codes", &TableColumn::missing_codes)
      .def_readwrite("unit", &TableColumn::unit)
      .def_readwrite("date_order", &TableColumn::date_order);
  py::class_<TableDescription>(module, "TableDescription")
      .def(py::init<>())
      .def_readwrite("columns", &TableDescription::columns)
      .def_readwrite("fills", &TableDescription::fills)
      .def_readwrite("decimal", &TableDescription::decimal)
      .def_readwrite("missing_words", &TableDescription::missing_words)
      .def_readwrite("classes", &TableDescription::classes);
}

}  // namespace

void BindSchema(py::module_& module) {
  using py::arg;
  BindDescription(module);
  py::class_<TableSchema>(module, "TableSchema")
      .def(py::init<TableDescription>(), arg("description"))
      .def_static("of", &TableSchema::Of, arg("model"))
      .def_static("is_in", &TableSchema::IsIn, arg("model"))
      .def("attached_to", &TableSchema::AttachedTo, arg("model"))
      .def("description", [](const TableSchema& schema) { return schema.description(); })
      .def("encode_numbers", &EncodeNumbers, arg("first"), arg("values"), arg("type"))
      .def("encode_texts", &EncodeTexts, arg("column"), arg("texts"))
      .def("encode_rows", &EncodeRows, arg("rows"), arg("simplify"));
  module.def(
      "read_numbers",
      [](const Texts& texts, std::string_view unit, DecimalMark decimal) {
        return ReadEach(texts, [&](auto text) { return ReadNumber(text, unit, decimal); });
      },
      arg("texts"), arg("unit"), arg("decimal"));
  module.def(
      "read_dates",
      [](const Texts& texts, DateOrder order) {
        return ReadEach(texts, [&](auto text) { return ReadDate(text, order); });
      },
      arg("texts"), arg("order"));
  module.def(
      "read_durations", [](const Texts& texts) { return ReadEach(texts, ReadDuration); },
      arg("texts"));
  module.def("fold_label", &FoldLabel, arg("text"));
  module.def("tally_numbers", &TallyTable, arg("x"), arg("weights"));
  module.def("merge_tallies", &MergeTallies, arg("earlier"), arg("later"));
  module.def("read_tallies", &ReadTallies, arg("tallies"), arg("finds_codes"));
}

}  // namespace lsgdr::python
