#include "lsgdr/survival.h"

#include "check.h"
#include "target/censored_law.h"

namespace lsgdr::test {
namespace {

// The time follows the first input, and the censoring the second. Times are rounded up to `grain`.
Rows CensoredRows(Index count, double grain) {
  Rows rows{NormalMatrix(count, 2, 1), Matrix(count, 1), Vector::Ones(count)};
  const Matrix noise = NormalMatrix(count, 2, 2);
  Matrix& events = rows.extras["event"] = Matrix(count, 1);
  for (Index i = 0; i < count; ++i) {
    const double time = std::ceil(std::exp(rows.x(i, 0) + 0.4 * noise(i, 0)) / grain);
    const double end = std::ceil(std::exp(1 + rows.x(i, 1) + 0.4 * noise(i, 1)) / grain);
    rows.y(i, 0) = grain * std::min(time, end);
    events(i, 0) = time <= end ? 1 : 0;
  }
  return rows;
}

template <typename Check>
void ForEachCensoredLaw(const Check& check) {
  for (const double grain : {1e-9, 0.3}) {
    Rows rows = CensoredRows(90, grain);
    rows.weights = 1 + 0.3 * NormalMatrix(90, 1, 3).array().tanh();
    const EventTimes times(rows);
    check(rows, *MakeTransformation(times));
    check(rows, *MakeHazard(times, 1));
  }
}

TEST(CensoredLawsHaveTheScoresAndCurvaturesOfTheirLoss) {
  ForEachCensoredLaw([](const Rows& rows, const Law& law) {
    const Index count = law.latents();
    const Matrix latents = 0.5 * NormalMatrix(rows.count(), count, 4);
    const Matrix change = NormalMatrix(rows.count(), count, 5);
    Matrix variances = Matrix::Constant(rows.count(), count, 0.2);
    const auto loss = [&](const Matrix& at, Matrix& scores) {
      scores.resize(rows.count(), count);
      return law.Loss({rows.y.col(0), rows.weights, at, variances, rows.extras}, scores);
    };
    Matrix scores, above, below;
    loss(latents, scores);
    const double slope =
        (loss(latents + 1e-5 * change, above) - loss(latents - 1e-5 * change, below)) / 2e-5;
    CHECK_BELOW(std::abs(slope + rows.weights.dot(scores.cwiseProduct(change).rowwise().sum())),
                1e-6);

    // The first latent enters linearly, so its information is the exact second derivative.
    variances.setZero();
    Matrix first = Matrix::Zero(rows.count(), count);
    first.col(0).setOnes();
    loss(latents + 1e-5 * first, above);
    loss(latents - 1e-5 * first, below);
    const Matrix conditions =
        law.Conditions({rows.y.col(0), rows.weights, latents, variances, rows.extras});
    CHECK_BELOW(Gap(law.Curvatures(conditions).col(0), (below - above).col(0) / 2e-5), 1e-6);
    CHECK_BELOW(Gap(law.FisherProduct(conditions, first).col(0), (below - above).col(0) / 2e-5),
                1e-6);
  });
}

TEST(CensoredLawsStartAsTheKaplanMeierEstimateAndRefitsGain) {
  ForEachCensoredLaw([](const Rows& rows, const Law& law) {
    const Matrix zeros = Matrix::Zero(rows.count(), law.latents());
    Matrix scores = zeros;
    const auto& censored = dynamic_cast<const CensoredLaw&>(law);
    CHECK_BELOW(
        std::abs(2 * law.Loss({rows.y.col(0), rows.weights, zeros, zeros, rows.extras}, scores) -
                 censored.times().baseline()),
        1e-8);
    const Vector times = Vector::LinSpaced(9, 0, 4);
    Vector expected(9);
    KaplanMeier({ViewOf(rows.y), ViewOf(rows.extras.at("event")), ViewOf(rows.weights)},
                ViewOf(times), ViewOf(expected));
    CHECK_BELOW(Gap(censored.Survival(zeros.topRows(1), times).transpose(), expected), 1e-12);

    Matrix latents = zeros;
    latents.col(0) = rows.x.col(0);
    const Observed observed{rows.y.col(0), rows.weights, latents, zeros, rows.extras};
    CHECK(law.Refitted(observed, true)->Loss(observed, scores) < law.Loss(observed, scores));
  });
}

TEST(SurvivalFollowsTheTimeAndNotTheCensoring) {
  const Rows rows = CensoredRows(70, 0.1);
  SurvivalOptions options;
  options.components = 1;
  const SurvivalModel model(Model::FromBytes(Fit(rows.AsData(), options).ToBytes()));
  CHECK(model.components()(0, 1) == 0);
  Vector risks(rows.count());
  model.Predict(ViewOf(rows.x), ViewOf(risks));
  CHECK(Concordance({ViewOf(rows.y), ViewOf(rows.extras.at("event"))}, ViewOf(risks)) > 0.85);
  CHECK_THROWS(InvalidArgument, "'event'", Fit(ViewOf(rows.x), ViewOf(rows.y), options));
  CHECK_THROWS(InvalidArgument, "out is",
               model.PredictSurvival(ViewOf(rows.x), model.event_times(), ViewOf(risks)));
}

}  // namespace
}  // namespace lsgdr::test
