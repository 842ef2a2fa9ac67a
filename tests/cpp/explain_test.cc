#include "lsgdr/explain.h"

#include "allocations.h"
#include "check.h"
#include "data/rows.h"
#include "lsgdr/familiarity.h"
#include "lsgdr/predictor.h"

namespace lsgdr::test {
namespace {

// y is the first input plus the product of the next two.
Predictor FitProduct() {
  Rows rows{NormalMatrix(150, 4, 1), 0.1 * NormalMatrix(150, 1, 2), Vector::Ones(150)};
  rows.y += rows.x.col(0) + rows.x.col(1).cwiseProduct(rows.x.col(2));
  return Fit(rows.AsData(), KernelPredictorOptions());
}

TEST(ExplainerSplitsAProductEvenlyAndJoinsFeatures) {
  const Predictor model = FitProduct();
  const Matrix x = Matrix::Ones(1, 4);
  Matrix prediction(1, 1);
  model.Predict(ViewOf(x), ViewOf(prediction));
  const Explainer explainer(model);
  Matrix values(1, 4);
  explainer.Explain(ViewOf(x), ViewOf(values));
  CHECK_BELOW(std::abs(explainer.expected_values()(0) + values.sum() - prediction(0)), 1e-12);
  CHECK_BELOW(Gap(values, Eigen::RowVector4d(1, 0.5, 0.5, 0)), 0.2);

  Vector inputs = Eigen::Vector4d(0, 2, 2, 3);
  Explainer(model, ViewOf(inputs)).Explain(ViewOf(x), ViewOf(values));
  CHECK_BELOW(Gap(values, Eigen::RowVector4d(1, 0, 1, 0)), 0.2);
  inputs(0) = 0.5;
  CHECK_THROWS(InvalidArgument, "inputs holds 0.5", Explainer(model, ViewOf(inputs)));
  CHECK_THROWS(InvalidArgument, "a row 1", explainer.ExplainRow(ViewOf(x), 1, ViewOf(values)));
}

TEST(ExplainFindsAFarCellAndWidensItsIntervalWithoutAllocating) {
  const Predictor model = FitProduct();
  Matrix x = Matrix::Zero(2, 4);
  x(1, 3) = -999;
  Matrix ends(2, 2);
  const Index before = Allocations();
  const FlaggedCell cell = FindFarCell(model, ViewOf(x)).value_or(FlaggedCell{});
  model.PredictInterval(ViewOf(x), 0.9, ViewOf(ends));
  CHECK(Allocations() == before);
  CHECK(cell.row == 1 && cell.column == 3 && cell.value == -999);
  CHECK(ends(0, 1) - ends(0, 0) < 1 && ends(1, 1) - ends(1, 0) > 4);

  const Familiarity familiarity(model);
  Vector p_values(2);
  Matrix blame(2, 4);
  familiarity.PValues(ViewOf(x), ViewOf(p_values));
  familiarity.Blame(ViewOf(x), ViewOf(blame));
  CHECK(p_values(0) > 0.9 && p_values(1) < 1e-5 && blame(1, 3) > 0.9);
}

}  // namespace
}  // namespace lsgdr::test
