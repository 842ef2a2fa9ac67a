// The vector loops of a link, against plain formulas, at sizes that leave ragged ends.
#include <cmath>

#include "check.h"
#include "learning/basis.h"
#include "learning/inverse_root.h"
#include "learning/mixture.h"
#include "learning/row_blocks.h"
#include "learning/softmax.h"
#include "statistics/weighted.h"

namespace lsgdr::test {
namespace {

TEST(LinalgWeightedProductsMatchPlainOnes) {
  for (const Index rows : {1, 7, 512, 1031}) {
    for (const Index cols : {1, 5, 14, 130}) {
      const Matrix a = NormalMatrix(rows, cols, 1);
      const Matrix b = NormalMatrix(rows, 7, 2);
      const Vector weights = NormalMatrix(rows, 1, 3).cwiseAbs();
      const Matrix scaled = weights.asDiagonal() * a;
      CHECK_BELOW(Gap(WeightedGram(a, weights), Multiply(scaled.transpose(), a)), 1e-10);
      CHECK_BELOW(Gap(WeightedProduct(a, weights, b), Multiply(scaled.transpose(), b)), 1e-10);
    }
  }
}

TEST(LinalgInverseRootMatchesCholesky) {
  for (const Index size : {1, 2, 8, 27, 64, 128, 129}) {
    const Matrix a = Gram(NormalMatrix(size, size + 3, 4));
    const Matrix rows = NormalMatrix(29, size, 5);
    const InverseRoot root(a, Vector::Constant(size, 0.5));
    const Cholesky cholesky(a, 0.5);
    CHECK_BELOW(Gap(Gram(root.upper), cholesky.Inverse()), 1e-11);
    CHECK_BELOW(std::abs(root.log_determinant - cholesky.LogDeterminant()), 1e-10);
    CHECK_BELOW(Gap(root.Variances(rows), cholesky.Whiten(rows).rowwise().squaredNorm()), 1e-10);
    CHECK_THROWS(Error, "not positive definite", InverseRoot(-a, Vector::Zero(size)));
  }
}

TEST(LinalgFreedomsAreTracesOfTheHatMatrix) {
  const Matrix a = Gram(NormalMatrix(13, 9, 6));
  const Vector lambdas = Eigen::Vector3d(1e-3, 1, 50);
  const Vector freedoms = Tridiagonal(a).Freedoms(lambdas);
  for (Index l = 0; l < 3; ++l)
    CHECK_BELOW(std::abs(freedoms(l) - Cholesky(a, lambdas(l)).Solve(a).trace()), 1e-8);
}

TEST(LinalgLogarithmsAndSoftmaxReachDoublePrecision) {
  const Vector exponents = Vector::LinSpaced(1001, -700, 700);
  const Vector values = exponents.unaryExpr([](double value) { return std::exp(value); });
  CHECK_BELOW(Gap(Logarithms(values), exponents), 1e-12);
  CHECK(std::isnan(Logarithms(Vector::Constant(1, NAN))(0)));
  const Matrix logits = 5 * NormalMatrix(11, 4, 7);
  const Matrix odds = logits.array().exp();
  const Matrix chances = odds.rowwise().sum().cwiseInverse().asDiagonal() * odds;
  CHECK_BELOW(Gap(Softmax(logits.array() + 1000), chances), 1e-12);
}

TEST(LinalgSlopesOfTheBasisMatchDifferences) {
  const Matrix z = NormalMatrix(45, 3, 8);
  const Basis basis(z, Vector::Ones(45), 100, 0, {NormalMatrix(3, 3, 9)});
  const Matrix coefficients = NormalMatrix(basis.size(), 2, 10);
  const Matrix slopes = basis.Slopes(z, basis.Features(z), coefficients);
  Matrix step = Matrix::Zero(45, 3);
  step.col(1).setConstant(1e-5);
  const Matrix change = basis.Features(z + step) - basis.Features(z - step);
  CHECK_BELOW(Gap(slopes.middleCols(2, 2), Multiply(change, coefficients) / 2e-5), 1e-6);
}

TEST(LinalgMixtureScoresMatchDifferencesAndRefittingGains) {
  Residuals residuals{NormalMatrix(203, 1, 11), Array::Constant(203, 0.01),
                      Array::Constant(203, 0.02)};
  residuals.values.head(100) += 5;
  const Vector weights = NormalMatrix(203, 1, 12).cwiseAbs();
  Mixture mixture = Mixture().Split(residuals, weights, 4);
  Matrix scores(203, 2);
  const double before = mixture.Loss(residuals, weights, scores);
  const double loss = mixture.Refit(residuals, weights, 10, scores);
  CHECK(loss < before);
  // At a location of `shift` and a scale of exp(stretch).
  const auto plain = [&](double shift, double stretch) -> Array {
    const Array values = (residuals.values - shift) / std::exp(stretch);
    const Array variances = residuals.variances / std::exp(2 * stretch);
    Array densities = (1 - mixture.chances.sum()) * residuals.outliers;
    for (Index c = 0; c < 4; ++c) {
      const double variance = mixture.variances(c);
      densities +=
          mixture.chances(c) / std::sqrt(2 * M_PI * variance) *
          (-((values - mixture.means(c)).square() + variances) / (2 * variance) - stretch).exp();
    }
    return densities.log();
  };
  CHECK_BELOW(std::abs(loss + plain(0, 0).matrix().dot(weights)), 1e-9);
  CHECK_BELOW(Gap(scores.col(0), (plain(1e-5, 0) - plain(-1e-5, 0)) / 2e-5), 1e-6);
  CHECK_BELOW(Gap(scores.col(1), (plain(0, 1e-5) - plain(0, -1e-5)) / 2e-5), 1e-5);
}

TEST(RowBlocksCoverEachRowOnce) {
  for (const Index rows : {1, 512, 513, 1025, 10007}) {
    const RowBlocks blocks(rows);
    Vector visits = Vector::Zero(rows);
    blocks.ForEach([&](Index first, Index count) { visits.segment(first, count).array() += 1; });
    CHECK(visits.isOnes());
    const Matrix sum = blocks.Sum([&](Index first, Index count) -> Matrix {
      Vector own = Vector::Zero(rows);
      own.segment(first, count).setOnes();
      return own;
    });
    CHECK(sum.isOnes());
  }
}

}  // namespace
}  // namespace lsgdr::test
