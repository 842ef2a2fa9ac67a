#include "lsgdr/adaptive.h"

#include "adaptive/link.h"
#include "check.h"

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
  const auto families = adaptive::ListFamilies(problem);
  CHECK(families.size() == 4);
  for (const adaptive::Family& family : families) {
    adaptive::Link link(problem, problem.x, family);
    link.coefficients = 0.1 * NormalMatrix(link.basis.size(), link.coefficients.cols(), 7);
    const Matrix doubts = Matrix::Constant(80, link.coefficients.cols(), 0.01);
    const Matrix gradients = link.Evaluate(problem.x, problem.y, problem.weights, doubts).gradients;
    const adaptive::Link copy(link.ToArchive());
    const Matrix move = NormalMatrix(80, 2, 8);
    const auto loss = [&](double step) {
      return copy.Evaluate(problem.x + step * move, problem.y, problem.weights, doubts).loss;
    };
    const double slope = (loss(1e-6) - loss(-1e-6)) / 2e-6;
    CHECK_BELOW(std::abs(slope + gradients.cwiseProduct(move).sum()), 1e-5);
  }
}

}  // namespace
}  // namespace lsgdr::test
