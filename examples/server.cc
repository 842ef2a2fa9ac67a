// server MODEL < rows
// Serves a model that SDRRegressor.save or SDRClassifier.save wrote. Each line of the input is a
// request: numbers, separated by spaces. Many threads share the one model and answer in any
// order, each answer after the number of its line.
#include <lsgdr/lsgdr.h>

#include <algorithm>
#include <iostream>
#include <iterator>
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

void Serve(const lsgdr::Predictor& model, Requests& requests) {
  std::vector<double> row;
  std::vector<double> prediction(model.outputs());
  std::string line;
  for (long number = 0; requests.Take(line, number);) {
    std::istringstream request(line);
    row.assign(std::istream_iterator<double>(request), {});
    std::ostringstream answer;
    answer.precision(17);
    try {
      model.Predict(lsgdr::RowMajor(row.data(), 1, static_cast<lsgdr::Index>(row.size())),
                    lsgdr::RowMajor(prediction.data(), 1, model.outputs()));
      for (const double value : prediction) answer << ' ' << value;
    } catch (const lsgdr::InvalidArgument& error) {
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
    const lsgdr::Predictor model(lsgdr::Model::Load(argv[1]));
    Requests requests;
    std::cin.tie(nullptr);  // Reading must not flush the output, which has its own lock.
    std::vector<std::thread> threads(std::max(4U, std::thread::hardware_concurrency()));
    for (std::thread& thread : threads) thread = std::thread([&] { Serve(model, requests); });
    for (std::thread& thread : threads) thread.join();
  } catch (const lsgdr::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
