#include <array>
#include <atomic>
#include <numeric>
#include <stdexcept>
#include <thread>

#include "check.h"
#include "kernels/kernels.h"
#include "linalg/interrupt.h"
#include "linalg/symmetric.h"
#include "predictor/kernel.h"

namespace lsgdr::test {
namespace {

Matrix PlainProduct(const Operand& a, const Operand& b) {
  Matrix product = Matrix::Zero(a.rows, b.cols);
  for (Index i = 0; i < a.rows; ++i) {
    for (Index j = 0; j < b.cols; ++j) {
      for (Index p = 0; p < a.cols; ++p) product(i, j) += a(i, p) * b(p, j);
    }
  }
  return product;
}

TEST(LinalgProductsOfAnyShapeAndLayout) {
  Random random(1);
  for (int trial = 0; trial < 40; ++trial) {
    const Matrix a = NormalMatrix(random.Below(40), random.Below(trial % 8 == 0 ? 300 : 20), trial);
    const Matrix b = NormalMatrix(a.cols(), random.Below(trial == 1 ? 900 : 20), trial + 100);
    const Matrix expected = PlainProduct(a, b);
    CHECK_BELOW(Gap(Multiply(a, b), expected), 1e-12);
    CHECK_BELOW(Gap(Multiply(b.transpose(), a.transpose()), expected.transpose()), 1e-12);
    CHECK_BELOW(Gap(Gram(a), PlainProduct(a, a.transpose())), 1e-11);
    Matrix sum = expected;
    AddProduct(sum, a, b, 2);
    CHECK_BELOW(Gap(sum, 3 * expected), 1e-11);
  }
  const Matrix tall = NormalMatrix(505, 2, 0);
  CHECK_BELOW(Gap(Gram(tall), Multiply(tall, tall.transpose())), 1e-12);
}

TEST(LinalgThinProductsHaveTheBitsOfWideOnes) {
  const Matrix a = NormalMatrix(523, 263, 0);
  const Matrix b = NormalMatrix(a.cols(), 9, 1);
  const Matrix start = NormalMatrix(a.rows(), b.cols(), 2);
  Matrix wide = start;
  AddProduct(wide, a, b, 0.3);
  for (const Index columns : {1, 3, 4}) {
    Matrix thin = start;
    AddProduct(thin.leftCols(columns), a, b.leftCols(columns), 0.3);
    CHECK_BELOW(Gap(Multiply(a, b.leftCols(columns)), PlainProduct(a, b.leftCols(columns))), 1e-11);
    CHECK(thin.leftCols(columns) == wide.leftCols(columns));
  }
}

TEST(LinalgKernelSumsKeepOneOrderOnEveryInstructionSet) {
  const predictor::Amplitudes amplitudes(0.1, 0.2, 0.3, 0.4);
  for (const Index rows : {3, 8, 13, 30, 192}) {
    Matrix squared = NormalMatrix(rows, 9, rows).cwiseAbs2();
    const Matrix values = predictor::KernelAt(squared, amplitudes);
    // Products with signs are exact, fused or not.
    const Vector signs = NormalMatrix(rows, 1, 0).cwiseSign();
    predictor::ToKernel(squared, amplitudes, 0, signs.data());
    for (Index j = 0; j < values.cols(); ++j) {
      std::array<double, 8> lanes{};
      for (Index i = 0; i < rows; ++i) lanes[i % 8] += signs(i) * values(i, j);
      CHECK(squared(0, j) == std::accumulate(lanes.begin(), lanes.end(), 0.0));
    }
  }
}

TEST(LinalgExpIsAccurateAndClamped) {
  const Vector exponents = Vector::LinSpaced(4001, -299, 40);
  Vector values = exponents;
  ExpInPlace(values);
  for (Index i = 0; i < values.size(); ++i) {
    CHECK_BELOW(std::abs(values(i) / std::exp(exponents(i)) - 1), 1e-15);
  }
  values.setConstant(-1e300);
  ExpInPlace(values);
  CHECK_BELOW(std::abs(std::log(values(0)) + 300), 1e-12);
}

TEST(LinalgGaussianKernelMatchesItsFormula) {
  const Matrix a = NormalMatrix(13, 3, 1);
  const Matrix b = NormalMatrix(5, 3, 2);
  const Matrix squares = Matrix::NullaryExpr(
      13, 5, [&](Index i, Index j) { return (a.row(i) - b.row(j)).squaredNorm(); });
  CHECK_BELOW(Gap(SquaredDistances(a, b), squares), 1e-13);
  CHECK_BELOW(Gap(GaussianKernel(a, b, 2), (-squares / 8).array().exp()), 1e-14);
}

TEST(LinalgSpectrumRebuildsTheMatrix) {
  for (const Index size : {1, 2, 3, 8, 9, 33, 70}) {
    const Matrix square = NormalMatrix(size, size, size);
    const Matrix identity = Matrix::Identity(size, size);
    for (const Matrix& a : {Matrix(square + square.transpose()), Gram(square.leftCols(1)), identity,
                            Matrix(0 * identity), Matrix(1e-200 * Gram(square)),
                            GaussianKernel(square.leftCols(1), square.leftCols(1), 30)}) {
      const Spectrum spectrum(a);
      const Matrix scaled = spectrum.vectors * spectrum.values.asDiagonal();
      CHECK(Gap(Multiply(scaled, spectrum.vectors.transpose()), a) <=
            1e-12 * a.cwiseAbs().maxCoeff());
      CHECK_BELOW(Gap(Gram(spectrum.vectors), identity), 1e-13);
      CHECK(std::is_sorted(spectrum.values.begin(), spectrum.values.end(), std::greater<>()));
    }
  }
}

// Planted spectra, at sizes past the blocks of the products and the sweeps.
TEST(LinalgSpectrumOfLargeMatrices) {
  for (const Index size : {131, 260}) {
    const Matrix rotation = Orthonormalise(NormalMatrix(size, size, size));
    const Vector even = Vector::LinSpaced(size, 1, -1);
    const Vector graded = (15 * (even.array() - 1)).exp();
    const Vector clustered = (3 * even).array().round() + 1e-13 * even.array();
    for (const Vector& values : {even, graded, clustered}) {
      const Matrix a = Multiply(rotation * values.asDiagonal(), rotation.transpose());
      const Spectrum spectrum(a);
      CHECK_BELOW(Gap(spectrum.values, values), 1e-12);
      CHECK_BELOW(Gap(Multiply(a, spectrum.vectors), spectrum.vectors * values.asDiagonal()),
                  1e-12);
      CHECK_BELOW(Gap(Gram(spectrum.vectors), Matrix::Identity(size, size)), 1e-12);
      if (size > 200) break;
    }
  }
}

TEST(LinalgLargeOperationsCanBeCancelled) {
  const Matrix a = Matrix::Identity(210, 210);
  std::atomic<bool> cancel = false;
  Execution execution;
  execution.cancel = &cancel;
  Context context(execution);
  cancel = true;
  {
    const Interruptible interruptible(context);
    CHECK_THROWS(Cancelled, "cancelled", Spectrum(a));
    CHECK_THROWS(Cancelled, "cancelled", Multiply(a, a));
  }
  CHECK(Multiply(a, a) == a);
}

// One thread multiplies without end. The caller has either the same task or none left.
TEST(LinalgOnOtherThreadsStopsWhenTheCallerIsInterrupted) {
  if (MostThreads() < 2) return;
  const Matrix a = NormalMatrix(110, 110, 1);
  for (const bool caller_is_busy : {true, false}) {
    std::atomic<bool> started = false;
    Execution execution;
    execution.threads = 2;
    execution.progress = [&](double /*share*/) {
      if (started) throw std::range_error("the caller's own");
    };
    Context context(execution);
    const Interruptible interruptible(context);
    const std::thread::id caller = std::this_thread::get_id();
    const auto task = [&](Index /*index*/) {
      const bool is_caller = std::this_thread::get_id() == caller;
      if (!is_caller) started = true;
      while (!started) std::this_thread::yield();
      if (is_caller && !caller_is_busy) return;
      for (;;) Multiply(a, a);
    };
    CHECK_THROWS(std::range_error, "the caller's own", context.ParallelFor(2, task));
  }
}

TEST(LinalgCentredProjectionOfEitherLayout) {
  for (const Index rows : {1, 16, 37}) {
    const Matrix x = NormalMatrix(rows, 5, 1);
    const Matrix across = x.transpose();
    const Vector mean = NormalMatrix(5, 1, 2);
    const Matrix map = NormalMatrix(rows % 7 + 4, 5, 3);
    for (const kernels::Strided view :
         {kernels::Strided{x.data(), 1, rows}, {across.data(), 5, 1}}) {
      Matrix out(rows, map.rows());
      kernels::Active().project_centred({rows,
                                         5,
                                         map.rows(),
                                         view,
                                         mean.data(),
                                         {map.data(), 1, map.rows()},
                                         out.data(),
                                         1,
                                         rows});
      CHECK_BELOW(Gap(out, PlainProduct(x.rowwise() - mean.transpose(), map.transpose())), 1e-13);
    }
  }
}

TEST(LinalgSolvesAgreeWithTheirEquations) {
  for (const Index size : {1, 2, 7, 20, 45, 139}) {
    const Matrix a = Gram(NormalMatrix(size, size / 2 + 1, size));
    const Matrix identity = Matrix::Identity(size, size);
    for (const Index count : {1, 11}) {
      const Matrix sides = NormalMatrix(size, count, 3);
      const Vector lambdas = Vector::LinSpaced(3, 0.01, 2);
      const Matrix path = Tridiagonal(a).RidgePath(sides.transpose(), lambdas);
      for (Index l = 0; l < lambdas.size(); ++l) {
        const Matrix ridged = a + lambdas(l) * identity;
        const Cholesky cholesky(a, lambdas(l));
        CHECK_BELOW(Gap(Multiply(ridged, path.middleRows(l * count, count).transpose()), sides),
                    1e-10);
        CHECK_BELOW(Gap(Multiply(ridged, cholesky.Solve(sides)), sides), 1e-10);
        CHECK_BELOW(Gap(Multiply(ridged, cholesky.Inverse()), identity), 1e-10);
        CHECK_BELOW(
            std::abs(cholesky.LogDeterminant() - Spectrum(ridged).values.array().log().sum()),
            1e-9);
      }
    }
    CHECK(!Cholesky(a, -1e3).ok());
  }
}

}  // namespace
}  // namespace lsgdr::test
