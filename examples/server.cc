// server MODEL < rows
// Serves a model that SDRRegressor.save or SDRClassifier.save wrote. Each line of the input is a
// request: the raw cells of a row, separated by tabs. Many threads share the one model and answer
// in any order, each answer after the number of its line.
#include <lsgdr/served_model.h>

#include <algorithm>
#include <iostream>
#include <mutex>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

namespace {

class Requests {
 public:
  bool Take(std::string& line, long& number) {
    const std::scoped_lock lock(input_);
    number = taken_++;
    return static_cast<bool>(std::getline(std::cin, line));
  }

  void Answer(long number, const std::string& text) {
    const std::scoped_lock lock(output_);
    std::cout << number << text << '\n' << std::flush;
  }

 private:
  std::mutex input_;
  std::mutex output_;
  long taken_ = 0;
};

void Serve(const lsgdr::ServedModel& model, Requests& requests) {
  std::vector<lsgdr_cell> cells;
  std::vector<double> prediction(model.outputs());
  std::string line;
  for (long number = 0; requests.Take(line, number);) {
    cells.clear();
    for (std::size_t begin = 0; begin <= line.size(); begin += cells.back().length + 1) {
      const std::string_view rest = std::string_view(line).substr(begin);
      cells.push_back(lsgdr::TextCell(rest.substr(0, rest.find('\t'))));
    }
    std::ostringstream answer;
    answer.precision(17);
    try {
      model.Predict(cells, prediction);
      for (const double value : prediction) answer << ' ' << value;
    } catch (const lsgdr::ServingError& error) {
      answer << " error: " << error.what();
    }
    requests.Answer(number, answer.str());
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "Usage: server MODEL < rows\n";
    return 2;
  }
  try {
    const auto model = lsgdr::ServedModel::Load(argv[1]);
    Requests requests;
    std::cin.tie(nullptr);  // Reading must not flush the output, which has its own lock.
    std::vector<std::thread> threads(std::max(4U, std::thread::hardware_concurrency()));
    for (std::thread& thread : threads) thread = std::thread([&] { Serve(model, requests); });
    for (std::thread& thread : threads) thread.join();
  } catch (const lsgdr::ServingError& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
