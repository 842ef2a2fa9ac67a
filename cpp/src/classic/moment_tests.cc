#include "classic/moment_tests.h"

#include <algorithm>
#include <cmath>

#include "statistics/chi_squared.h"

namespace lsgdr::classic {

CleanSample DrawMomentSample(const Method& method, const Data& data, const ClassicOptions& options,
                             Context& context) {
  const Index rows = std::clamp<Index>(4'000'000 / (data.schema().features + 1), 4000, 20000);
  return CheckAndSample(method, data, options, rows, context);
}

MomentTest::MomentTest(Index rank) : statistic(Vector::Zero(rank)), freedom(Vector::Zero(rank)) {}

void MomentTest::AddSecondMoments(const Vector& squares, const Vector& spread, double free_count) {
  for (Index k = 0; k < squares.size(); ++k) {
    const auto rest = static_cast<double>(squares.size() - k);
    const double entries = rest * (rest + 1) / 2;
    if (spread(k) < 1e-12) continue;  // As for a lone input of -1 and 1, whose square is constant.
    statistic(k) += squares(k) * entries / spread(k);
    freedom(k) += free_count * entries;
  }
}

Vector TrailingSquares(const Matrix& symmetric) {
  const Index size = symmetric.rows();
  Vector squares(size);
  double sum = 0;
  for (Index k = size - 1; k >= 0; --k) {
    sum += 2 * symmetric.col(k).tail(size - k).squaredNorm() - symmetric(k, k) * symmetric(k, k);
    squares(k) = sum;
  }
  return squares;
}

Vector TrailingSpread(const Matrix& u, const Vector& weights) {
  Vector spread(u.cols());
  Vector lengths = Vector::Zero(u.rows());
  for (Index k = u.cols() - 1; k >= 0; --k) {
    lengths += u.col(k).cwiseAbs2();
    const auto others = static_cast<double>(u.cols() - k - 1);
    spread(k) = (((lengths.array() - 1).square() + others) * weights.array()).mean();
  }
  return spread;
}

Index ChooseByTests(Index components, const Vector& eigenvalues,
                    const std::vector<MomentTest>& tests, Archive& details) {
  constexpr double kLevel = 0.01;
  const Index rank = tests.front().statistic.size();
  Vector p_values = Vector::Ones(rank);
  for (const MomentTest& test : tests) {
    for (Index k = 0; k < rank; ++k) {
      if (test.freedom(k) <= 0) continue;
      const double p_value = ChiSquaredTail(test.statistic(k), std::lround(test.freedom(k)));
      p_values(k) = std::min(p_values(k), static_cast<double>(tests.size()) * p_value);
    }
  }
  details.Set("dimension_p_values", p_values);
  if (components != kAuto) return components;
  Index chosen = 1;
  // On long data the slightest breach of the assumptions is significant, so size counts too.
  const double least = 0.01 * eigenvalues(0);
  while (chosen < rank && p_values(chosen) < kLevel && eigenvalues(chosen) >= least) ++chosen;
  return chosen;
}

}  // namespace lsgdr::classic
