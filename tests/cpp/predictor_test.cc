#include "lsgdr/predictor.h"

#include <vector>

#include "allocations.h"
#include "check.h"
#include "data/table.h"
#include "linalg/symmetric.h"
#include "linalg/triangular.h"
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

TEST(PredictorLikelihoodHasTheGradientOfItsValue) {
  Context context({});
  const Sample sample = NoisySine(30, 2, context);
  const predictor::Problem problem(sample, kAuto, 0, context);
  std::vector<predictor::Group> groups;
  for (const Index first : {0, 15}) {
    const Matrix x = sample.x.middleRows(first, 15);
    groups.push_back({x, Gram(x), problem.targets.middleRows(first, 15)});
  }
  for (const Index scales : {1, 3}) {
    const Vector point = NormalMatrix(scales + predictor::kVariances, 1, 3) / 2;
    const auto value = [&](const Vector& at) {
      return predictor::Likelihood(problem, groups, at).value();
    };
    const Vector gradient = predictor::Likelihood(problem, groups, point).Differentiate().gradient;
    for (Index p = 0; p < point.size(); ++p) {
      const Vector step = 1e-4 * Vector::Unit(point.size(), p);
      CHECK_BELOW(std::abs((value(point + step) - value(point - step)) / 2e-4 - gradient(p)), 1e-5);
    }
  }
}

TEST(PredictorHeldOutValuesAreThoseOfFitsWithoutTheRow) {
  Context context({});
  const Sample sample = NoisySine(25, 1, context);
  const predictor::Problem problem(sample, 10, 0, context);
  const predictor::FittedTerm fitted = FitTerm(problem, {Range(3), {}}, Tune(problem, sample.x, 1));
  const Matrix features = Multiply(fitted.whitener, fitted.term.Features(sample.x.transpose()));
  for (Index i = 0; i < sample.count(); ++i) {
    Matrix others = features;
    others.col(i).setZero();
    const Vector weights =
        Cholesky(Gram(others), fitted.penalties(0)).Solve(Multiply(others, problem.targets));
    CHECK_BELOW(std::abs(features.col(i).dot(weights) - fitted.held_out(i, 0)), 1e-9);
  }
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
