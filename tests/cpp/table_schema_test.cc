// Raw cells become features, and the schema travels in the model.
#include "lsgdr/table_schema.h"

#include <array>
#include <vector>

#include "allocations.h"
#include "archive/archive.h"
#include "check.h"
#include "model/migration.h"

namespace lsgdr::test {
namespace {

using Kind = TableColumn::Kind;
using Values = std::vector<double>;

constexpr double kDay = 86400;

TableSchema Houses() {
  TableDescription table;
  table.decimal = DecimalMark::kPoint;
  table.columns = {{"price", Kind::kNumber, {7}, true, {}, {}, {}, {-999}, "$"},
                   {"owner", Kind::kLeftOut, {}},
                   {"side", Kind::kCategory, {0.25, 0.5}, false, {"South", "01", "NA"}},
                   {"town", Kind::kEffects, {0}, false, {"Ely", "Évry"}, {-2, 3}},
                   {"sold", Kind::kDate, {50, 0, 0}, false, {}, {}, {4 * kDay}},
                   {"wait", Kind::kDuration, {9}}};
  return TableSchema(table);
}

Values FeaturesOf(Index column, const RawCell& cell, CellState expected = CellState::kKnown) {
  const TableSchema schema = Houses();
  Values features(schema.column(column).features(), NAN);
  CHECK(schema.Encode(column, cell, features.data()) == expected);
  return features;
}

TEST(SchemaReadsNumbersAndTheirGaps) {
  CHECK(FeaturesOf(0, RawCell::Text(" -$1,234.10")) == Values{-1234.1, 0});
  CHECK(FeaturesOf(0, RawCell::Text("(12)")) == Values{-12, 0});
  for (const RawCell& gap :
       {RawCell{}, RawCell::Number(NAN), RawCell::Number(-999), RawCell::Text("None")}) {
    CHECK(FeaturesOf(0, gap, CellState::kMarkedGap) == Values{7, 1});
  }
  for (const RawCell& bad : {RawCell::Text("1,23"), RawCell::Number(INFINITY), RawCell::Date(0)}) {
    FeaturesOf(0, bad, CellState::kInvalid);
  }
  CHECK(ReadNumber("1.234,5e-2", "", DecimalMark::kComma) == 12.345);
  CHECK(!ReadNumber("12", "%", DecimalMark::kPoint));
}

TEST(SchemaMatchesLabelsAsOtherProgramsSpellThem) {
  CHECK(FeaturesOf(2, RawCell::Text("SOUTH.")) == Values{0, 0});
  CHECK(FeaturesOf(2, RawCell::Number(1)) == Values{1, 0});
  CHECK(FeaturesOf(2, RawCell::Text("True")) == Values{1, 0});
  CHECK(FeaturesOf(2, RawCell::Text("NA")) == Values{0, 1});
  CHECK(FeaturesOf(2, RawCell::Text("West"), CellState::kUnseenLabel) == Values{0.25, 0.5});
  CHECK(FeaturesOf(2, RawCell{}, CellState::kUnknownGap) == Values{0.25, 0.5});
  CHECK(FeaturesOf(3, RawCell::Text("évry")) == Values{3});
}

TEST(SchemaReadsAnInstantInAnyZone) {
  const Values features = FeaturesOf(4, RawCell::Date(kDay));
  CHECK_BELOW(std::abs(features[0] - 1 / 365.2425) + std::abs(features[1] - 1), 1e-12);
  for (const char* text : {"1970-01-02", "1970-01-01T19:00:00-05:00", "2 Jan 1970 12:00 AM"}) {
    CHECK(FeaturesOf(4, RawCell::Text(text)) == features);
  }
  FeaturesOf(4, RawCell::Number(kDay), CellState::kInvalid);
  CHECK(ReadDate("2024-03-01", DateOrder::kUnknown) == 19783 * kDay);
  CHECK(ReadDate("03/01/24", DateOrder::kMonthFirst) == 19783 * kDay);
  CHECK(!ReadDate("03/01/24", DateOrder::kUnknown) && !ReadDate("2023-02-29", DateOrder::kUnknown));
  CHECK(FeaturesOf(5, RawCell::Text("-1 days +12:00:00")) == Values{-0.5});
}

TEST(SchemaEncodesARowWithoutAllocating) {
  const TableSchema schema = Houses();
  std::array cells = {RawCell::Text("$5"),  RawCell::Text("Ann"),        RawCell::Text("west"),
                      RawCell::Text("ELY"), RawCell::Text("2020-01-01"), RawCell::Duration(kDay)};
  Values features(schema.features());
  std::array<CellState, 6> states{};
  const Index before = Allocations();
  const bool has_unknown = schema.EncodeRow(cells.data(), features.data(), states.data());
  const Index after = Allocations();
  CHECK(has_unknown && after == before);
  schema.MarkUnknown(states.data(), features.data());
  CHECK(features == Values{0, 0, 1, 1, 0, 0, 0, 0, 0});
  cells[0] = RawCell::Text("much");
  CHECK_THROWS(InvalidArgument, "'price' has 'much'",
               schema.EncodeRow(cells.data(), features.data()));
}

TEST(SchemaTravelsInTheModelAndItsDamageIsRefused) {
  const Model model = Houses().AttachedTo(Model(NewModel("any", 9)));
  const TableSchema loaded = TableSchema::Of(Model::FromBytes(model.ToBytes()));
  CHECK(loaded.Find("town") == 3 && loaded.column(3).effects == Values{-2, 3});
  const Matrix numbers = model.archive().Array("schema.numbers");
  Index refused = 0;
  for (Index i = 0; i < numbers.size(); ++i) {
    for (const double value : {-1.0, 0.0, 2.0, 1e18}) {
      Archive damaged = model.archive();
      damaged.Sum("schema.numbers", numbers.size())(i) = value;
      try {
        CHECK(TableSchema::Of(Model(damaged)).features() == 9);
      } catch (const FormatError&) {
        ++refused;
      }
    }
  }
  CHECK(refused > 2 * numbers.size());
}

TEST(SchemaIsMadeFromTheNotesOfEarlierReleases) {
  const std::string encoding =
      R"({"inputs": [{"name": "a\u00e9\ud83d\ude00", "levels": ["x", "y\"z"], "unit": "",
          "means": [0.25], "marks_missing": true}], "missing": "fill", "missing_words": ["?"]})";
  for (const bool in_metadata : {false, true}) {
    Archive old = NewModel("any", 2);
    old.SetText(in_metadata ? "note.python" : "note.encoding",
                in_metadata ? R"({"metadata": {"command_line": )" + encoding + "}}" : encoding);
    const TableSchema schema = TableSchema::Of(Model(Migrated(old, 2)));
    CHECK(schema.Find("aé😀") == 0 && schema.column(0).labels[1] == "y\"z");
    const RawCell gap = RawCell::Text("?");
    Values features(2);
    CHECK(!schema.EncodeRow(&gap, features.data()) && features == Values{0.25, 1});
  }
  const TableSchema kept =
      TableSchema::Of(Model::Load(LSGDR_GOLDEN "/v2/sdr_regressor_filled.lsgdr"));
  CHECK(kept.columns() == 4 && kept.column(0).means == Values{-0.2703600654286804});
}

}  // namespace
}  // namespace lsgdr::test
