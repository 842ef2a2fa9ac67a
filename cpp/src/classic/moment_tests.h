// What the moment methods share: their sample, and chi-squared tests of the number of directions.
// Entry k of each vector is about the directions after the leading k.
#pragma once

#include "classic/whitening.h"

namespace lsgdr::classic {

inline constexpr Index kMostMomentFeatures = 2000;

// The rows that place slices and scale the tests. The moments themselves use every row.
CleanSample DrawMomentSample(const Method& method, const Data& data, const ClassicOptions& options,
                             Context& context);

struct MomentTest {
  explicit MomentTest(Index rank);

  // Adds a statistic that sums squares of the entries of symmetric matrices, of which `free_count`
  // are free. `spread` is what one row adds to its mean if the directions do not matter.
  void AddSecondMoments(const Vector& squares, const Vector& spread, double free_count);

  Vector statistic;
  Vector freedom;
};

// The sum of squares of the lower right block that starts at (k, k).
Vector TrailingSquares(const Matrix& symmetric);
// The mean of weight * |u u' - I|^2 over rows. Measuring it spares the tests assuming normal x.
Vector TrailingSpread(const Matrix& u, const Vector& weights);

// Takes one test for each target. Stores the p-values, and returns the number of directions.
Index ChooseByTests(Index components, const Vector& eigenvalues,
                    const std::vector<MomentTest>& tests, Archive& details);

}  // namespace lsgdr::classic
