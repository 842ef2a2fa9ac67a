#include "lsgdr/predictor.h"

#include <vector>

#include "allocations.h"
#include "check.h"
#include "data/table.h"
#include "linalg/symmetric.h"
#include "linalg/triangular.h"
#include "lsgdr/active_subspace.h"
#include "predictor/likelihood.h"
#include "predictor/ridge.h"
#include "screening/screening.h"

namespace lsgdr::test {
namespace {

Sample NoisySine(Index rows, Index targets, Context& context) {
  const Matrix x = NormalMatrix(rows, 3, 1);
  const Matrix y = x.leftCols(targets).array().sin() + 0.3 * NormalMatrix(rows, targets, 2).array();
  return DrawSample(Data(ViewOf(x), ViewOf(y)), {}, context);
}

TEST(TriangularWorkMatchesTheFullProducts) {
  const Cholesky cholesky(Gram(NormalMatrix(101, 120, 1)), 1);
  const Matrix inverse = InvertLower(cholesky.factor());
  CHECK_BELOW(Gap(MultiplyLower(inverse, cholesky.factor()), Matrix::Identity(101, 101)), 1e-12);
  CHECK_BELOW(Gap(InnerGramOfLower(inverse), cholesky.Inverse()), 1e-12);
}

TEST(PredictorFactorisesAMatrixWhoseDiagonalIsNegative) {
  CHECK(predictor::FactorSafely(-Matrix::Identity(3, 3), 0).ok());
}

// Of each variance that is in use, and of each scale.
void CheckLikelihoodGradient(const predictor::Problem& problem,
                             const std::vector<predictor::Batch>& batches, bool smooth) {
  for (const Index scales : {1, 3}) {
    Vector point = NormalMatrix(scales + predictor::kVariances, 1, 3) / 2;
    if (smooth) point.segment(scales, 2).setConstant(predictor::kAbsent);
    const auto value = [&](const Vector& at) {
      return predictor::Likelihood(problem, batches, at).value();
    };
    const Vector gradient = predictor::Likelihood(problem, batches, point).Differentiate().gradient;
    for (Index p = 0; p < point.size(); ++p) {
      const Vector step = 1e-4 * Vector::Unit(point.size(), p);
      CHECK_BELOW(std::abs((value(point + step) - value(point - step)) / 2e-4 - gradient(p)), 1e-5);
    }
  }
}

TEST(PredictorLikelihoodHasTheGradientOfItsValue) {
  Context context({});
  const Sample sample = NoisySine(30, 2, context);
  const predictor::Problem problem(sample, kAuto, 0, context);
  std::vector<predictor::Batch> batches;
  for (const Index first : {0, 15}) {
    const Matrix x = sample.x.middleRows(first, 15);
    batches.push_back({x, Gram(x), problem.targets.middleRows(first, 15), Gram(x.leftCols(1))});
  }
  CheckLikelihoodGradient(problem, batches, false);
  for (predictor::Batch& batch : batches) batch.distance = predictor::Distance::kAxial;
  CheckLikelihoodGradient(problem, batches, true);
  for (predictor::Batch& batch : batches) {
    batch.distance = predictor::Distance::kEuclidean;
    for (Index i = 0; i < 15; ++i) {
      batch.axes.push_back(i % 4 - 1);
      batch.warped.row(i) = batch.warped.row(i - i % 3).eval();
    }
  }
  CheckLikelihoodGradient(problem, batches, true);
}

TEST(PredictorHeldOutValuesAreThoseOfFitsWithoutTheRowOrGroup) {
  Context context({});
  for (const Index groups : {25, 8, 2}) {
    for (const Index centres : {5, 25}) {
      Sample sample = NoisySine(25, 1, context);
      const auto group_of = [&](Index i) { return static_cast<double>(i % groups); };
      if (groups < 25) sample.extras["group"] = Vector::NullaryExpr(25, group_of);
      const predictor::Problem problem(sample, centres, 0, context);
      const predictor::Tuning tuning = Tune(problem, {Range(3), {}}, 1);
      const predictor::FittedTerm fitted = FitTerm(problem, {Range(3), {}}, tuning);
      const Matrix features = fitted.term.Features(sample.x.transpose());
      const auto plain = features.topRows(4);
      const auto kernels = features.bottomRows(centres);
      const Matrix covariance =
          Multiply(plain.transpose(), PlainVariances(fitted.term, tuning).asDiagonal() * plain) +
          Gram(Cholesky(fitted.term.KernelOfCentres()).Whiten(kernels.transpose()));
      for (Index i = 0; i < 25; ++i) {
        Indices others;
        for (Index j = 0; j < 25; ++j) {
          if (group_of(j) != group_of(i)) others.push_back(j);
        }
        const Matrix columns = TakeColumns(covariance, others);
        const Vector duals = Cholesky(TakeRows(columns, others), fitted.penalties(0))
                                 .Solve(TakeRows(problem.targets, others));
        CHECK_BELOW(std::abs(columns.row(i).dot(duals) - fitted.held_out(i, 0)), 1e-6);
      }
    }
  }
}

TEST(PredictorGivesTheLawOfYWithoutAllocating) {
  const Matrix x = NormalMatrix(60, 1, 1);
  const Vector y = x.array() * x.array().abs() * NormalMatrix(60, 1, 2).array().sign();
  const Predictor model = Fit(ViewOf(x), ViewOf(y), KernelPredictorOptions());
  Matrix ends(60, 2);
  Matrix others(60, 2);
  const Index before = Allocations();
  model.PredictInterval(ViewOf(x), 0.9, ViewOf(ends));
  model.PredictDeviation(ViewOf(x), ViewOf(others.leftCols(1)));
  model.LogDensity(ViewOf(x), ViewOf(y), ViewOf(others.rightCols(1)));
  CHECK(Allocations() == before);
  CHECK((ends.col(0).array() < y.array() && y.array() < ends.col(1).array()).count() > 48);
  CHECK(others.allFinite() && others.col(0).minCoeff() > 0);
  CHECK_THROWS(InvalidArgument, "coverage is 1", model.PredictInterval(ViewOf(x), 1, ViewOf(ends)));
}

TEST(ActiveSubspaceFitsValuesAndGradients) {
  const Matrix x = NormalMatrix(10, 2, 1);
  const Vector sums = x.rowwise().sum();
  const Vector y = sums.array().sin();
  const Matrix gradients = Vector(sums.array().cos()).replicate(1, 2);
  Extras extras;
  extras.gradient = ViewOf(gradients);
  const ActiveSubspaceModel model =
      Fit(Data(ViewOf(x), ViewOf(y), {}, extras), ActiveSubspaceOptions());
  CHECK(model.dimension() == 1 && !model.rejected_gradients());
  CHECK_BELOW(std::abs(model.components()(0, 0) - model.components()(0, 1)), 1e-9);
  Matrix fitted(10, 2);
  const Predictor surrogate(model);
  surrogate.Gradient(ViewOf(x), ViewOf(fitted));
  CHECK_BELOW(Gap(fitted, gradients), 0.02);
  const Index before = Allocations();
  surrogate.Predict(ViewOf(x), ViewOf(fitted.leftCols(1)));
  CHECK(Allocations() == before);
  CHECK_BELOW(Gap(fitted.leftCols(1), y), 0.02);
}

TEST(PredictorClassifiesWithoutAllocating) {
  const Matrix x = NormalMatrix(40, 2, 1);
  const Vector codes = (x.col(0).array() > 0).cast<double>();
  const Predictor model(
      Model::FromBytes(Fit(ViewOf(x), Target(ViewOf(codes), 2), SdrPredictorOptions()).ToBytes()));
  CHECK(model.classes() == 2 && model.outputs() == 2);
  Matrix chances(40, 2);
  const Index before = Allocations();
  model.Predict(ViewOf(x), ViewOf(chances));
  CHECK(Allocations() == before);
  CHECK_BELOW((chances.col(1) - codes).cwiseAbs().mean(), 0.2);
  CHECK_THROWS(InvalidArgument, "out is 40 x 1",
               model.Predict(ViewOf(x), ViewOf(chances.leftCols(1))));
}

TEST(ScreeningFindsATrendAndASquare) {
  const Matrix x = NormalMatrix(150, 200, 1);
  const Vector y = x.col(7) + x.col(150).cwiseAbs2() + 0.2 * NormalMatrix(150, 1, 2);
  const Data data(ViewOf(x), ViewOf(y));
  Context context({});
  const Screening screening = ScreenInputs(data, SurveyData(data, 5, context), {2, 2, 0}, context);
  CHECK(screening.kept == Indices({7, 150}) && screening.searched == 200);
  CHECK_BELOW(screening.p_any, 1e-3);
}

}  // namespace
}  // namespace lsgdr::test
