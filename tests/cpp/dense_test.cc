#include "check.h"
#include "dense/shrinkage.h"
#include "linalg/symmetric.h"
#include "statistics/groups.h"

namespace lsgdr::test {
namespace {

dense::Components Decomposed(const Data& data) {
  Context context({});
  const Survey survey = SurveyData(data, 5, context, {"group"});
  return dense::Decompose(data, survey, {}, {}, context)[0];
}

TEST(DenseComponentsAreTheThinSvd) {
  for (const Index columns : {7, 40}) {
    const Matrix x = NormalMatrix(20, columns, 1);
    const Matrix y = x.col(0);
    const dense::Components parts = Decomposed(Data(ViewOf(x), ViewOf(y)));
    const Index rank = std::min<Index>(columns, 19);
    CHECK_BELOW(Gap(Gram(parts.scores.transpose()), Matrix::Identity(rank, rank)), 1e-10);
    CHECK_BELOW(Gap(Multiply(parts.sample->x, parts.axes), parts.scores), 1e-10);
    CHECK_BELOW(
        Gap(Gram(parts.scores * parts.variances.cwiseSqrt().asDiagonal()), Gram(parts.sample->x)),
        1e-9);
  }
}

// Against ridge regressions with the same penalties that never see the row or its group.
TEST(DenseHeldOutValuesAreThoseOfFitsWithoutTheRows) {
  const Matrix x = NormalMatrix(30, 9, 2);
  const Matrix y = 0.5 * x.leftCols(6).rowwise().sum() + 30 * x.col(4) + NormalMatrix(30, 1, 3);
  for (const Index size : {1, 3, 14}) {
    const Matrix codes =
        (Vector::LinSpaced(30, 0.5, 29.5) / static_cast<double>(size)).array().floor();
    const dense::Components parts = Decomposed(Data(ViewOf(x), ViewOf(y), {}, {ViewOf(codes)}));
    const Matrix& response = parts.sample->y;
    Indices singles{4, 7};
    const dense::Regression fit = dense::Shrinkage(parts).Fit(response, singles)[0];
    CHECK(singles == Indices{4});

    Matrix design(30, 11);
    design << Vector::Ones(30), parts.sample->x.col(4), parts.scores;
    Vector penalties(11);
    penalties << 0, 0, fit.kept.cwiseInverse().array() - 1;
    const Indices groups = GroupsOf(*parts.sample);
    for (Index row = 0; row < 30; ++row) {
      Indices others;
      for (Index i = 0; i < 30; ++i) {
        if (groups[i] != groups[row]) others.push_back(i);
      }
      const Matrix seen = TakeRows(design, others);
      const Matrix targets = TakeRows(response, others);
      const Matrix solved = Cholesky(Gram(seen.transpose()) + Matrix(penalties.asDiagonal()))
                                .Solve(Multiply(seen.transpose(), targets));
      CHECK_BELOW(
          std::abs(Multiply(design.row(row), solved)(0) - targets.mean() - fit.held_out(row)),
          1e-6);
    }
  }
}

TEST(DenseFitCarriesTheSampleToAllRows) {
  const Matrix hidden = NormalMatrix(300, 2, 4);
  const Matrix x = Multiply(hidden, NormalMatrix(2, 12, 5)) + 0.3 * NormalMatrix(300, 12, 6);
  const Matrix y = hidden.col(0) + 0.2 * NormalMatrix(300, 1, 7);
  AdaptiveOptions options;
  options.components = 1;
  options.centres = 8;
  options.tuning_rows = 80;
  options.loadings = Loadings::kDense;
  const AdaptiveModel model = Fit(ViewOf(x), ViewOf(y), options);
  CHECK(model.summary().dense && model.summary().dependent);
  Vector z(300);
  model.Transform(ViewOf(x), ViewOf(z));
  CHECK(std::abs(z.normalized().dot(hidden.col(0).normalized())) > 0.98);
}

}  // namespace
}  // namespace lsgdr::test
