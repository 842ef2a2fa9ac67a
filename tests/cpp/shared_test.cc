#include "linalg/shared.h"

#include <atomic>
#include <vector>

#include "check.h"
#include "linalg/interrupt.h"
#include "linalg/symmetric.h"
#include "linalg/triangular.h"
#include "statistics/weighted.h"

namespace lsgdr::test {
namespace {

TEST(SharedRangesCoverEachPlaceOnceAndOnlyWithinAFit) {
  constexpr Index kStep = 8;
  const auto count_ranges = [](Index total, Index cost) {
    std::atomic<int> ranges = 0;
    Vector visits = Vector::Zero(total);
    ShareRanges(total, kStep, cost, [&](Index first, Index count) {
      CHECK(first % kStep == 0);
      visits.segment(first, count).array() += 1;
      ++ranges;
    });
    CHECK(visits.isOnes());
    return ranges.load();
  };
  constexpr Index kCostly = Index{1} << 30;
  CHECK(count_ranges(1001, kCostly) == 1);
  Context context({});
  const Interruptible interruptible(context);
  CHECK(count_ranges(kStep * context.threads() + 3, kCostly) == context.threads());
  CHECK(count_ranges(kStep - 1, kCostly) == 1);
  CHECK(count_ranges(1001, 100) == 1);
  context.ParallelFor(2, [&](Index /*task*/) { CHECK(count_ranges(1001, kCostly) == 1); });
}

// The sizes are large enough to be shared, and fill no vector or tile evenly.
TEST(LinalgSharedAmongThreadsKeepsItsBits) {
  const Matrix a = NormalMatrix(157, 131, 1);
  const Matrix b = NormalMatrix(131, 123, 2);
  const Matrix tall = NormalMatrix(2003, 43, 3);
  const Vector weights = NormalMatrix(2003, 1, 4).cwiseAbs();
  const auto results = [&] {
    const Matrix gram = Gram(a);
    const Spectrum spectrum(gram);
    const Cholesky cholesky(gram, 1);
    return std::vector<Matrix>{Multiply(a, b),
                               Multiply(b.transpose(), a.transpose()),
                               gram,
                               spectrum.values,
                               spectrum.vectors,
                               cholesky.Whiten(a.transpose()),
                               MultiplyLower(cholesky.factor(), a),
                               WeightedProduct(tall, weights, tall.leftCols(3)),
                               TakeColumns(tall, Range(40, 2))};
  };
  const std::vector<Matrix> alone = results();
  Context context({});
  const Interruptible interruptible(context);
  CHECK(results() == alone);
}

}  // namespace
}  // namespace lsgdr::test
