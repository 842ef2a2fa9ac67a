// The parts that the methods share.
#include <algorithm>

#include "check.h"
#include "learning/gcv.h"
#include "learning/lbfgs.h"
#include "linalg/symmetric.h"
#include "selection/folds.h"

namespace lsgdr::test {
namespace {

TEST(LbfgsFindsTheMinimumOfAConvexFunction) {
  const Matrix hessian = Gram(NormalMatrix(6, 12, 1));
  const Vector best = NormalMatrix(6, 1, 2);
  Lbfgs lbfgs;
  lbfgs.evaluate = [&](const Vector& point) {
    const Vector gap = point - best;
    const Vector pull = Multiply(hessian, gap);
    return ValueAndGradient{gap.dot(pull) / 2 + gap.array().pow(4).sum(),
                            pull + 4 * gap.array().cube().matrix()};
  };
  lbfgs.precondition = [](const Vector& gradient) -> Vector { return gradient / 20; };
  lbfgs.accept = [] {};
  lbfgs.tolerance = 1e-14;
  const Vector start = Vector::Zero(6);
  lbfgs.most_evaluations = 2;
  const Minimum early = Minimise(lbfgs, start, lbfgs.evaluate(start));
  CHECK(lbfgs.evaluate(early.point).value < lbfgs.evaluate(start).value && early.promise > 1e-3);
  lbfgs.most_evaluations = 200;
  const Minimum found = Minimise(lbfgs, start, lbfgs.evaluate(start));
  CHECK_BELOW(Gap(found.point, best), 1e-5);
  CHECK(found.promise <= lbfgs.tolerance);
}

TEST(GcvMatchesTheHatMatrix) {
  const Matrix x = NormalMatrix(30, 8, 3);
  const Vector y = 0.4 * x.rowwise().sum() + NormalMatrix(30, 1, 4);
  const Gcv gcv{LogGrid(1e3, 1e-2, 11), 30, 1.2, 1, 0.2};
  Gcv::Choice expected{0, INFINITY};
  for (const double penalty : gcv.penalties) {
    const Matrix hat = Multiply(x, Cholesky(Gram(x.transpose()), penalty).Solve(x.transpose()));
    const double error = (y - Multiply(hat, y)).squaredNorm() / y.squaredNorm() /
                         std::pow(1 - (1 + 1.2 * hat.trace()) / 30, 2);
    if (error < expected.error) expected = {penalty, error};
  }
  const Spectrum spectrum(Gram(x.transpose()));
  const Gcv::Choice choice = gcv.Choose(
      spectrum.values, Multiply(Multiply(x, spectrum.vectors).transpose(), y), y.squaredNorm());
  CHECK(choice.penalty == expected.penalty && choice.penalty < 1e3 && choice.penalty > 1e-2);
  CHECK_BELOW(std::abs(choice.error - expected.error), 1e-10);
}

TEST(FoldsDealOutEachRunOfRows) {
  Random random(5);
  const std::vector<Indices> folds = MakeFolds(23, 4, random);
  Indices all;
  for (const Indices& fold : folds) {
    for (Index run = 0; run < 5; ++run) CHECK(fold[run] / 4 == run);
    CHECK(OtherRows(23, fold).size() + fold.size() == 23);
    all.insert(all.end(), fold.begin(), fold.end());
  }
  std::sort(all.begin(), all.end());
  CHECK(all == Range(23));
  CHECK(folds != MakeFolds(23, 4, random));
}

}  // namespace
}  // namespace lsgdr::test
