#include "statistics/groups.h"

#include <set>

#include "adaptive/polish.h"
#include "check.h"
#include "data/rows.h"
#include "selection/folds.h"

namespace lsgdr::test {
namespace {

// Twelve groups of five rows, which share a level of y.
Rows GroupedRows() {
  Rows rows{NormalMatrix(60, 2, 1), 0.5 * NormalMatrix(60, 1, 2), Vector::Ones(60)};
  const Matrix levels = NormalMatrix(12, 1, 3);
  Matrix& codes = rows.extras["group"] = Matrix(60, 1);
  for (Index i = 0; i < 60; ++i) {
    codes(i) = static_cast<double>(100 - i % 12);
    rows.y(i) += levels(i % 12) + rows.x(i, 0);
  }
  return rows;
}

TEST(GroupsAreHeldOutWhole) {
  const Indices groups = GroupsOf(GroupedRows());
  Random random(0);
  CHECK(MakeFolds(groups, 60, 20, random).size() == 12);
  std::set<Index> seen;
  for (const Indices& fold : MakeFolds(groups, 60, 4, random)) {
    std::set<Index> own;
    for (const Index row : fold) own.insert(groups[row]);
    CHECK(fold.size() == 15 && own.size() == 3);
    seen.insert(own.begin(), own.end());
  }
  CHECK(seen.size() == 12);
}

TEST(GroupsOfCopiesHaveTheirSizeAsDesignEffect) {
  const Rows rows = GroupedRows();
  const Matrix& copies = rows.extras.at("group");
  CHECK_BELOW(std::abs(DesignEffect(copies, copies, rows.weights, GroupsOf(rows)) - 5), 1e-9);
  CHECK_BELOW(DesignEffect(rows.x, copies, rows.weights, GroupsOf(rows)), 2.5);
}

// Finite differences, with the intercepts following the link.
TEST(GroupsLeaveTheGradientsTrueToTheLoss) {
  const Rows rows = GroupedRows();
  Context context({});
  const Data data = rows.AsData();
  const Sample sample = DrawSample(data, SurveyData(data, 5, context, {"group"}), {}, context);
  const AdaptiveOptions options;
  const adaptive::Problem problem(sample, options, 2, context);
  CHECK(problem.has_intercepts);
  const adaptive::Candidate fit =
      adaptive::Begin(problem, {0, 1}, Vector::Unit(2, 0), problem.target.Families(problem)[0]);
  const Matrix z = Multiply(problem.x, fit.directions);
  const Matrix move = NormalMatrix(60, 1, 4);
  const auto loss = [&](double step) { return fit.EvaluateAt(problem, z + step * move).loss; };
  const double slope = fit.EvaluateAt(problem, z).gradients.cwiseProduct(move).sum();
  CHECK_BELOW(std::abs((loss(1e-6) - loss(-1e-6)) / 2e-6 + slope), 1e-5);
}

}  // namespace
}  // namespace lsgdr::test
