// latency MODEL
// Prints, for Transform and then Predict: the median and the 99th percentile of one row's
// microseconds, and the rows a second in a batch. bench/serving.py runs it.
#include <lsgdr/lsgdr.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <random>
#include <vector>

namespace {

constexpr lsgdr::Index kRows = 100000;

template <typename Work>
double Seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

template <typename Call>
void Measure(lsgdr::ConstMatrixView x, lsgdr::Index outputs, Call call) {
  std::vector<double> buffer(kRows * outputs);
  const lsgdr::MatrixView out = lsgdr::RowMajor(buffer.data(), kRows, outputs);
  std::vector<double> times(kRows);
  for (lsgdr::Index i = 0; i < kRows; ++i) {
    times[i] = 1e6 * Seconds([&] { call(x.Rows(i, 1), out.Rows(i, 1)); });
  }
  std::sort(times.begin(), times.end());
  std::cout << times[kRows / 2] << ' ' << times[kRows * 99 / 100] << ' '
            << kRows / Seconds([&] { call(x, out); }) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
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
