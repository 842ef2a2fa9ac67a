// The rows that the coordinator and the worker both know, and the files that they talk through.
#pragma once

#include <lsgdr/data.h>

#include <cmath>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

struct Rows {
  static constexpr lsgdr::Index kCount = 300;

  Rows() {
    for (int i = 0; i < kCount; ++i) {
      x.insert(x.end(), {std::sin(i), std::sin(2.3 * i)});
      y.push_back(std::sin(i) + 0.2 * std::sin(7.1 * i));
    }
  }
  lsgdr::Chunk View() const {
    return {lsgdr::RowMajor(x.data(), kCount, 2), lsgdr::RowMajor(y.data(), kCount, 1), {}};
  }

  std::vector<double> x;
  std::vector<double> y;
};

inline void Write(const char* path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

inline std::string Read(const char* path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}
