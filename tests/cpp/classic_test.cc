#include "lsgdr/classic/classic.h"

#include "check.h"
#include "classic/information.h"
#include "linalg/symmetric.h"
#include "statistics/chi_squared.h"

namespace lsgdr::test {
namespace {

template <typename Options>
void CheckClassicFindsFirstInput(Options options, Index rows, const char* kind) {
  const Matrix x = NormalMatrix(rows, 3, 1);
  const Vector y = (0.7 * x.col(0)).array().exp() + 0.05 * NormalMatrix(rows, 1, 2).array();
  const Projection fitted = Fit(ViewOf(x), ViewOf(y), options);
  const Projection loaded(Model::FromBytes(fitted.ToBytes()));
  CHECK(loaded.kind() == kind);
  CHECK_BELOW(Gap(loaded.components().Rows(0, 1), Eigen::RowVector3d(1, 0, 0)), 0.3);
  options.components = 4;
  CHECK_THROWS(InvalidArgument, "n_components is 4", Fit(ViewOf(x), ViewOf(y), options));
}

template <typename Options>
Options WithFewCentres(Index components) {
  Options options;
  options.centres = 15;
  options.components = components;
  return options;
}

TEST(ClassicMomentMethodsFindAPlantedDirection) {
  CheckClassicFindsFirstInput(SirOptions(), 600, "sir");
  CheckClassicFindsFirstInput(SaveOptions(), 600, "save");
  CheckClassicFindsFirstInput(DrOptions(), 600, "dr");
  CheckClassicFindsFirstInput(PhdOptions(), 600, "phd");
}

TEST(ClassicSmoothersFindAPlantedDirection) {
  CheckClassicFindsFirstInput(WithFewCentres<OpgOptions>(kAuto), 80, "opg");
  CheckClassicFindsFirstInput(WithFewCentres<MaveOptions>(1), 2100, "mave");
  CheckClassicFindsFirstInput(WithFewCentres<GkdrOptions>(1), 80, "gkdr");
  CheckClassicFindsFirstInput(WithFewCentres<LsdrOptions>(1), 80, "lsdr");
}

TEST(ClassicInformationGradientMatchesFiniteDifferences) {
  const Matrix z = NormalMatrix(300, 4, 3);
  const Rows rows{z, z.col(0) + NormalMatrix(300, 1, 4), NormalMatrix(300, 1, 5).cwiseAbs()};
  Random random(0);
  const Rows centres = classic::Thin(rows, 20, random);
  Context context({});
  const Matrix at = Orthonormalise(NormalMatrix(4, 2, 6));
  const classic::Information information(rows, centres, at, {0.8, 0.9, 0.01}, context);
  const Matrix step = 1e-5 * NormalMatrix(4, 2, 7);
  const double change = information.At(at + step).value - information.At(at - step).value;
  const double predicted = 2 * information.Gradient(information.At(at)).cwiseProduct(step).sum();
  CHECK_BELOW(std::abs(predicted / change - 1), 1e-6);
}

TEST(ChiSquaredTailsMatchKnownQuantiles) {
  CHECK_BELOW(std::abs(ChiSquaredTail(3.841459, 1) - 0.05), 1e-6);
  CHECK_BELOW(std::abs(ChiSquaredTail(23.209251, 10) - 0.01), 1e-6);
  // The median is near freedom - 2 / 3, on both sides of the switch to the approximation.
  for (const Index freedom : {1999, 5000}) {
    const double median = static_cast<double>(freedom) - 2.0 / 3;
    CHECK_BELOW(std::abs(ChiSquaredTail(median, freedom) - 0.5), 1e-5);
  }
}

}  // namespace
}  // namespace lsgdr::test
