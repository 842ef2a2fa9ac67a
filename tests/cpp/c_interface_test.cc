// The C interface on many threads and with no allocation, through its class for C++. Its answers
// are compared with Python's in tests/python/test_c_interface.py.
#include <array>
#include <thread>
#include <vector>

#include "../../cpp/c/arrow.h"
#include "allocations.h"
#include "check.h"
#include "lsgdr/predictor.h"
#include "lsgdr/served_model.h"

namespace lsgdr::test {
namespace {

using Kind = TableColumn::Kind;

Model Golden(const std::string& name) { return Model::Load(LSGDR_GOLDEN "/v2/" + name + ".lsgdr"); }

// A model of four features, as one of text, a date and a number.
ServedModel Houses(const Model& model) {
  TableDescription table;
  table.columns = {{"side", Kind::kCategory, {0.25, 0.5}, false, {"South", "North", "7"}},
                   {"owner", Kind::kLeftOut, {}},
                   {"sold", Kind::kDate},
                   {"area", Kind::kNumber}};
  return ServedModel::FromBytes(TableSchema(table).AttachedTo(model).ToBytes());
}

std::vector<lsgdr_cell> Cells(int rows) {
  std::vector<lsgdr_cell> cells;
  for (int i = 0; i < rows; ++i) {
    cells.insert(cells.end(), {lsgdr_text(i % 2 == 0 ? "north." : "7"), lsgdr_missing(),
                               lsgdr_text("1 Mar 1970"), lsgdr_number(0.01 * i)});
  }
  return cells;
}

TEST(CRowsAllocateNothing) {
  const Index at_start = Allocations();
  const Matrix x = NormalMatrix(60, 4, 1);
  const Matrix y = x.col(3) + 0.3 * NormalMatrix(60, 1, 2);
  const ServedModel regressor = Houses(Fit({ViewOf(x), ViewOf(y)}, SdrPredictorOptions()));
  const ServedModel classifier = Houses(Golden("sdr_classifier"));
  const std::vector<lsgdr_cell> cells = Cells(40);
  std::vector<lsgdr_cell> unseen = cells;
  unseen[0] = lsgdr_text("West");
  std::array<double, 160> out{};
  std::array<std::size_t, 40> classes{};
  std::array<std::uint8_t, 160> states{};
  const Index before = Allocations();
  regressor.Predict(unseen, out);
  regressor.Transform(cells, out);
  regressor.Interval(cells, 0.9, out);
  regressor.Quantiles(cells, std::array{0.1, 0.5, 0.7}, out);
  regressor.CellStates(unseen, states);
  classifier.Classify(cells, classes);
  const Index after = Allocations();
  CHECK(before > at_start && after == before);
  CHECK(states[0] == LSGDR_CELL_UNSEEN_LABEL && states[4] == LSGDR_CELL_KNOWN);

  const std::vector<lsgdr_cell> row = Cells(1);
  std::array<double, 4> parts{};
  regressor.Explain(row, parts);
  regressor.Predict(row, out);
  CHECK_BELOW(std::abs(regressor.expected_value(0) + parts[0] + parts[2] + parts[3] - out[0]),
              1e-9);
}

TEST(CThreadsShareAModelAndKeepTheirOwnErrors) {
  const ServedModel model = Houses(Golden("sdr_regressor"));
  const std::vector<lsgdr_cell> cells = Cells(40);
  std::vector<double> expected(40);
  model.Predict(cells, expected);
  std::vector<std::vector<double>> answers(4, std::vector<double>(40));
  std::vector<Index> bad_rows(4);
  std::vector<std::thread> threads;
  threads.reserve(answers.size());
  for (Index t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      std::vector<lsgdr_cell> own = cells;
      own[4 * (35 + t) + 3] = lsgdr_text("large");
      try {
        model.Predict(own, answers[t]);
      } catch (const ServingError& error) {
        if (error.status == LSGDR_BAD_CELL && error.column == 3) bad_rows[t] = error.row;
      }
      model.Predict(cells, answers[t]);
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(answers == std::vector(4, expected));
  CHECK(bad_rows == std::vector<Index>{35, 36, 37, 38});
}

// The rows of Cells, with a dictionary of strings, days and doubles.
struct Batch {
  explicit Batch(int rows) : codes(rows), days(rows, 59), areas(rows) {
    for (int i = 0; i < rows; ++i) {
      codes[i] = static_cast<std::int8_t>(i % 2);
      areas[i] = 0.01 * i;
    }
    buffers = {{{nullptr, codes.data()},
                {nullptr, days.data()},
                {nullptr, areas.data()},
                {nullptr, offsets.data(), "north.7"},
                {nullptr}}};
    const std::array formats{"c", "tdD", "g", "u", "+s"};
    const std::array names{"side", "sold", "area", "", ""};
    const std::array buffer_counts{2, 2, 2, 3, 1};
    for (int j = 0; j < 5; ++j) {
      types[j].format = formats[j];
      types[j].name = names[j];
      types[j].release = [](ArrowSchema*) {};
      arrays[j].length = j == 3 ? 2 : rows;
      arrays[j].n_buffers = buffer_counts[j];
      arrays[j].buffers = buffers[j].data();
      arrays[j].release = [](ArrowArray*) {};
    }
    types[0].dictionary = &types[3];
    arrays[0].dictionary = &arrays[3];
    types[4].n_children = arrays[4].n_children = 3;
    types[4].children = fields.data();
    arrays[4].children = columns.data();
  }
  ServedRows rows() const { return {types[4], arrays[4]}; }

  std::vector<std::int8_t> codes;
  std::vector<std::int32_t> days;
  std::vector<double> areas;
  std::array<std::int32_t, 3> offsets{0, 6, 7};
  std::array<std::array<const void*, 3>, 5> buffers{};
  std::array<ArrowSchema, 5> types{};
  std::array<ArrowArray, 5> arrays{};
  std::array<ArrowSchema*, 3> fields{&types[0], &types[1], &types[2]};
  std::array<ArrowArray*, 3> columns{&arrays[0], &arrays[1], &arrays[2]};
};

TEST(CABatchAllocatesNothingForEachRow) {
  const ServedModel model = Houses(Golden("sdr_regressor"));
  std::vector<double> expected(200);
  std::vector<double> out(200);
  model.Predict(Cells(200), expected);
  const auto allocations = [&](const Batch& batch) {
    const Index before = Allocations();
    model.Predict(batch.rows(), out);
    return Allocations() - before;
  };
  CHECK(allocations(Batch(1)) == allocations(Batch(200)));
  CHECK(out == expected);
}

TEST(CADamagedBatchIsRefused) {
  const ServedModel model = Houses(Golden("sdr_regressor"));
  const auto refused = [&](const char* words, void (*damage)(Batch&)) {
    Batch batch(3);
    damage(batch);
    CHECK_THROWS(ServingError, words, model.Predict(batch.rows(), std::array<double, 3>{}));
  };
  refused("released", [](Batch& batch) { batch.arrays[4].release = nullptr; });
  refused("does not fit", [](Batch& batch) { batch.arrays[4].n_children = 2; });
  refused("shorter", [](Batch& batch) { batch.arrays[4].offset = 1; });
  refused("out of range", [](Batch& batch) { batch.arrays[1].offset = -1; });
  refused("buffer is absent", [](Batch& batch) { batch.buffers[2][1] = nullptr; });
  refused("dictionary is absent", [](Batch& batch) { batch.arrays[0].dictionary = nullptr; });
  refused("not integers", [](Batch& batch) { batch.types[0].format = "g"; });
  refused("outside its dictionary", [](Batch& batch) { batch.codes[2] = 2; });
  refused("outside its dictionary", [](Batch& batch) { batch.codes[2] = -1; });
  refused("do not ascend", [](Batch& batch) { batch.offsets[1] = 9; });
}

}  // namespace
}  // namespace lsgdr::test
