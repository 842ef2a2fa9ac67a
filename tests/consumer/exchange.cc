// exchange ROWS PYTHON_MODEL CPP_MODEL
// Reads rows of four inputs and a target, prints their projections by the first model, and saves
// a fit with default options as the second.
#include <lsgdr/eigen.h>
#include <lsgdr/lsgdr.h>

#include <fstream>
#include <iostream>
#include <iterator>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  std::ifstream file(argv[1]);
  const std::vector<double> values{std::istream_iterator<double>(file), {}};
  const auto rows = static_cast<lsgdr::Index>(values.size() / 5);
  const Eigen::MatrixXd table = lsgdr::ToEigen(lsgdr::RowMajor(values.data(), rows, 5));
  const auto x = lsgdr::ViewOf(table.leftCols(4));
  try {
    const lsgdr::Projection model(lsgdr::Model::Load(argv[2]));
    Eigen::MatrixXd projected(rows, model.dimension());
    model.Transform(x, lsgdr::ViewOf(projected));
    std::cout.precision(17);
    std::cout << projected << "\n";
    lsgdr::Fit(x, lsgdr::ViewOf(table.col(4)), lsgdr::LsgdrOptions()).Save(argv[3]);
  } catch (const lsgdr::FormatError& error) {
    std::cerr << error.what() << "\n";
    return 1;
  }
}
