#include "lsgdr/effect.h"

#include "check.h"
#include "target/effects.h"

namespace lsgdr::test {
namespace {

// A trial whose effect is 1 + 2 x0. The outcome also follows x1.
Rows TrialRows(Index count) {
  Rows rows{NormalMatrix(count, 2, 1), 0.2 * NormalMatrix(count, 1, 2), Vector::Ones(count)};
  const Vector arms = (NormalMatrix(count, 1, 3).array() > 0).cast<double>();
  rows.y += rows.x.col(1) + arms + 2 * arms.cwiseProduct(rows.x.col(0));
  rows.extras["treatment"] = arms;
  rows.extras["propensity"] = Vector::Constant(count, 0.5);
  return rows;
}

TEST(TheEffectLawHasTheScoresAndCurvaturesOfItsLoss) {
  Rows rows = TrialRows(30);
  rows.extras["treatment"] = NormalMatrix(30, 1, 4);
  rows.weights = 1 + 0.3 * NormalMatrix(30, 1, 5).array().tanh();
  const Law::Pointer law = EffectsType().Families(rows)[0].laws[0]({rows, 0, 1, {}});
  const Matrix latents = NormalMatrix(30, 1, 6);
  const auto loss = [&](const Matrix& at, Matrix& scores) {
    scores.resize(30, 1);
    return law->Loss({rows.y.col(0), rows.weights, at, at, rows.extras}, scores);
  };
  Matrix scores, above, below;
  loss(latents, scores);
  // The loss is quadratic, so central differences are exact.
  const double slope = (loss(latents.array() + 1, above) - loss(latents.array() - 1, below)) / 2;
  CHECK_BELOW(std::abs(slope + rows.weights.dot(scores.col(0))), 1e-10);
  const Matrix conditions =
      law->Conditions({rows.y.col(0), rows.weights, latents, latents, rows.extras});
  CHECK_BELOW(Gap(law->Curvatures(conditions), (below - above) / 2), 1e-10);

  const Vector weighted = rows.weights.cwiseProduct(conditions.col(0));
  const double common = weighted.dot(rows.y.col(0)) / weighted.dot(conditions.col(0));
  CHECK_BELOW(std::abs(2 * loss(Matrix::Constant(30, 1, common), scores) + law->ScoreOffset()),
              1e-9);
}

TEST(AnEffectIsFoundAndSurvivesItsFile) {
  const Rows rows = TrialRows(60);
  const EffectModel model(Model::FromBytes(Fit(rows.AsData(), EffectOptions()).ToBytes()));
  CHECK(model.dimension() == 1);
  CHECK_BELOW(model.summary().heterogeneity_p_value, 1e-3);
  const Vector truth = 1 + 2 * rows.x.col(0).array();
  CHECK_BELOW(std::abs(model.summary().average - truth.mean()), 0.2);
  Vector effects(60);
  Matrix ends(60, 2);
  model.Effect(ViewOf(rows.x), ViewOf(effects));
  model.EffectInterval(ViewOf(rows.x), 0.95, ViewOf(ends));
  CHECK_BELOW((effects - truth).norm() / truth.norm(), 0.2);
  CHECK_BELOW(Gap(ends.rowwise().mean(), effects), 1e-12);
  CHECK_THROWS(InvalidArgument, "coverage is 1",
               model.EffectInterval(ViewOf(rows.x), 1, ViewOf(ends)));
}

TEST(AnEffectRefusesABadTreatment) {
  Rows rows = TrialRows(60);
  rows.extras["propensity"](7) = 1;
  CHECK_THROWS(InvalidArgument, "propensity holds 1", Fit(rows.AsData(), EffectOptions()));
  rows.extras["treatment"].setOnes();
  CHECK_THROWS(InvalidArgument, "two arms", Fit(rows.AsData(), EffectOptions()));
  rows.extras.clear();
  CHECK_THROWS(InvalidArgument, "treatment is missing", Fit(rows.AsData(), EffectOptions()));
}

}  // namespace
}  // namespace lsgdr::test
