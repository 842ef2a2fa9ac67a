// A test harness small enough that the tests need nothing installed.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>

#include "linalg/dense.h"
#include "runtime/random.h"
#include "runtime/require.h"

namespace lsgdr::test {

bool Register(const char* name, void (*body)()) noexcept;

// Not an lsgdr::Error, so that a test which expects one cannot swallow it.
template <typename... Parts>
void Expect(bool holds, const char* file, int line, const Parts&... parts) {
  Require<std::logic_error>(holds, file, ":", line, ": ", parts...);
}

inline void ExpectBelow(double value, double bound, const char* file, int line, const char* text) {
  Expect(value < bound, file, line, text, " is ", value, ", not below ", bound);
}

template <typename Exception, typename Body>
void ExpectThrows(Body body, const std::string& words, const char* file, int line) {
  std::string message = "nothing was thrown";
  try {
    body();
  } catch (const Exception& error) {
    message = error.what();
  }
  Expect(message.find(words) != std::string::npos, file, line, "expected '", words, "': ", message);
}

inline Matrix NormalMatrix(Index rows, Index cols, std::uint64_t seed) {
  Random random(seed);
  Matrix values(rows, cols);
  for (Index i = 0; i < values.size(); ++i) values(i) = random.Normal();
  return values;
}

// The largest difference between entries.
inline double Gap(const Operand& a, const Operand& b) {
  if (a.rows != b.rows || a.cols != b.cols) return INFINITY;
  if (a.rows * a.cols == 0) return 0;
  return (ToEigen(a) - ToEigen(b)).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

}  // namespace lsgdr::test

#define TEST(name)                                                          \
  void name();                                                              \
  [[maybe_unused]] const bool k##name = lsgdr::test::Register(#name, name); \
  void name()
#define CHECK(...) lsgdr::test::Expect(__VA_ARGS__, __FILE__, __LINE__, #__VA_ARGS__)
#define CHECK_BELOW(value, bound) lsgdr::test::ExpectBelow(value, bound, __FILE__, __LINE__, #value)
#define CHECK_THROWS(Exception, words, ...) \
  lsgdr::test::ExpectThrows<Exception>([&] { (void)(__VA_ARGS__); }, words, __FILE__, __LINE__)
