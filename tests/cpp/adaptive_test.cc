#include "lsgdr/adaptive.h"

#include "adaptive/problem.h"
#include "check.h"
#include "target/stored_link.h"

namespace lsgdr::test {
namespace {

TEST(AdaptiveFindsOneInputInLongData) {
  const Matrix x = NormalMatrix(600, 4, 1);
  const Matrix y = x.col(2).cwiseAbs2() + 0.2 * NormalMatrix(600, 1, 2);
  AdaptiveOptions options;
  options.centres = 20;
  options.tuning_rows = 150;
  const AdaptiveModel model(Model::FromBytes(Fit(ViewOf(x), ViewOf(y), options).ToBytes()));
  CHECK(model.dimension() == 1 && model.summary().dependent);
  CHECK(Gap(model.summary().support, Vector::Unit(4, 2)) == 0);
  CHECK_BELOW(model.summary().p_values(2), 1e-9);
}

TEST(AdaptiveReportsIndependentClasses) {
  const Matrix x = NormalMatrix(60, 3, 3);
  const Matrix codes = (NormalMatrix(60, 1, 4).array() > 0).cast<double>();
  const AdaptiveModel model = Fit(ViewOf(x), Target(ViewOf(codes), 2), AdaptiveOptions());
  CHECK(!model.summary().dependent);
  CHECK(Gap(model.components(), Matrix::Zero(1, 3)) == 0);
}

// Finite differences of the loss, for every family of laws, after a trip through an archive.
TEST(AdaptiveGradientsMatchTheLoss) {
  const Matrix x = NormalMatrix(80, 2, 5);
  const Matrix y = (2 * NormalMatrix(80, 1, 6)).array().exp();
  Context context({});
  const Sample sample = DrawSample(Data(ViewOf(x), ViewOf(y)), {}, context);
  const AdaptiveOptions options;
  const adaptive::Problem problem(sample, options, 2, context);
  const auto families = problem.target.Families(problem);
  CHECK(families.size() == 4);
  for (const Family& family : families) {
    Link link(Basis(problem.x, problem.weights, 100, 0), problem.x, problem, family);
    link.coefficients = 0.1 * NormalMatrix(link.basis.size(), link.coefficients.cols(), 7);
    const Matrix latent_variances = Matrix::Constant(80, link.coefficients.cols(), 0.01);
    const Matrix gradients = link.Evaluate(problem.x, problem, latent_variances).gradients;
    const Link copy = ReadLink(link.ToArchive());
    const Matrix move = NormalMatrix(80, 2, 8);
    const auto loss = [&](double step) {
      return copy.Evaluate(problem.x + step * move, problem, latent_variances).loss;
    };
    const double slope = (loss(1e-6) - loss(-1e-6)) / 2e-6;
    CHECK_BELOW(std::abs(slope + gradients.cwiseProduct(move).sum()), 1e-5);
  }
}

// y = 3 + 2 (x0 - x1) + noise, whose log density is known.
TEST(AdaptiveKeepsALinkThatScoresNewRows) {
  const Matrix x = 5 * NormalMatrix(400, 3, 9).array() + 7;
  const Matrix y = (2 * (x.col(0) - x.col(1)) + NormalMatrix(400, 1, 10)).array() + 3;
  AdaptiveOptions options;
  options.centres = 8;
  const Matrix first = x.topRows(200);
  const Matrix targets = y.topRows(200);
  const AdaptiveModel model(
      Model::FromBytes(Fit(ViewOf(first), ViewOf(targets), options).ToBytes()));
  const Ending ending = model.summary().ending;
  CHECK(ending.converged && ending.law == "location-scale" && ending.fallbacks.empty());

  const StoredLink stored(model.archive());
  const Matrix fresh = x.bottomRows(200);
  Matrix projections(200, model.dimension());
  model.Transform(ViewOf(fresh), ViewOf(projections));
  const auto loss = [&](double shift) {
    const Rows rows{{}, stored.Standardised(y.bottomRows(200).array() + shift), Vector::Ones(200)};
    return stored.link.Evaluate(stored.Locate(projections), rows, Matrix::Zero(200, 2)).loss / 200;
  };
  // Moving y by one standard deviation of the noise costs half a nat.
  CHECK_BELOW(std::abs((loss(1) + loss(-1)) / 2 - loss(0) - 0.5), 0.15);
  CHECK_BELOW(std::abs(loss(1) - loss(-1)), 0.5);
}

// For y = x0 + x1 + noise, the direction's error is that of least squares across it.
TEST(SandwichErrorsMatchLeastSquares) {
  const Matrix x = NormalMatrix(500, 2, 11);
  const Matrix y = x.rowwise().sum() + 0.5 * NormalMatrix(500, 1, 12);
  AdaptiveOptions options;
  options.components = 1;
  options.centres = 8;
  const AdaptiveModel model = Fit(ViewOf(x), ViewOf(y), options);
  const double expected = 0.5 / std::sqrt(500.0) / 2;
  for (const Index j : {0, 1})
    CHECK_BELOW(std::abs(model.summary().standard_errors(0, j) / expected - 1), 0.2);
}

}  // namespace
}  // namespace lsgdr::test
