// latency MODEL [ROWS]
// Prints, for Transform and then Predict: the median and the 99th percentile of one row's
// microseconds, and the rows a second in a batch. bench/serving.py runs it. With a file of raw
// rows, one cell a line, it prints those of lsgdr_predict, for bench/raw_rows.py.
#include <lsgdr/lsgdr.h>
#include <lsgdr/served_model.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <iostream>
#include <random>
#include <string>
#include <vector>

namespace {

constexpr lsgdr::Index kRows = 100000;

template <typename Work>
double Seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <typename Cell, typename Call>
void Measure(lsgdr::View<Cell> x, lsgdr::Index outputs, Call call) {
  std::vector<double> buffer(x.rows * outputs);
  const lsgdr::MatrixView out = lsgdr::RowMajor(buffer.data(), x.rows, outputs);
  std::vector<double> times(x.rows);
  for (lsgdr::Index i = 0; i < x.rows; ++i) {
    times[i] = 1e6 * Seconds([&] { call(x.Rows(i, 1), out.Rows(i, 1)); });
  }
  std::sort(times.begin(), times.end());
  std::cout << times[x.rows / 2] << ' ' << times[x.rows * 99 / 100] << ' '
            << x.rows / Seconds([&] { call(x, out); }) << '\n';
}

void MeasureRawRows(const lsgdr::ServedModel& model, std::ifstream file) {
  std::vector<std::string> texts;
  for (std::string line; std::getline(file, line);) texts.push_back(line);
  std::vector<lsgdr_cell> cells;
  for (const std::string& text : texts) {
    const auto kind = model.column_kind(cells.size() % model.columns());
    const bool is_number = kind == LSGDR_COLUMN_NUMBERS && !text.empty();
    cells.push_back(is_number ? lsgdr_number(std::stod(text)) : lsgdr::TextCell(text));
  }
  const auto x = lsgdr::RowMajor(cells.data(), cells.size() / model.columns(), model.columns());
  Measure(x, model.outputs(), [&](auto part, lsgdr::MatrixView out) {
    const lsgdr_rows rows = lsgdr_cells(part.data, part.rows * part.cols);
    if (lsgdr_predict(model.get(), &rows, out.data, out.rows * out.cols, nullptr) != LSGDR_OK)
      throw std::runtime_error("The model refused a row.");
  });
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 3) {
    MeasureRawRows(lsgdr::ServedModel::Load(argv[1]), std::ifstream(argv[2]));
    return 0;
  }
  if (argc != 2) return 2;
  const lsgdr::Predictor predictor(lsgdr::Model::Load(argv[1]));
  const lsgdr::Projection projection(predictor);
  std::vector<double> values(kRows * predictor.features());
  std::random_device entropy;
  std::mt19937 random(entropy());
  for (double& value : values) value = std::uniform_real_distribution(-1.0, 1.0)(random);
  const auto x = lsgdr::RowMajor(values.data(), kRows, predictor.features());
  Measure(x, projection.dimension(), [&](auto rows, auto out) { projection.Transform(rows, out); });
  Measure(x, predictor.outputs(), [&](auto rows, auto out) { predictor.Predict(rows, out); });
}
