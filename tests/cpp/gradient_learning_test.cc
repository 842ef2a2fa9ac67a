#include "lsgdr/gradient_learning.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "check.h"
#include "lsgdr/diffusion.h"
#include "neighbours/neighbours.h"

namespace lsgdr::test {
namespace {

GradientLearningOptions QuickLearning() {
  GradientLearningOptions options;
  options.lambda_f = options.lambda_gradient = 1e-5;
  options.centres = 30;
  return options;
}

// Rounded coordinates give ties and equal points.
TEST(NeighboursAreThoseOfAFullSort) {
  Context context({});
  for (const Index dimensions : {1, 3, 21}) {
    for (const Index count : {1, 7, 70, 203}) {
      const Matrix points = (2 * NormalMatrix(dimensions, 203, 1)).array().round();
      const Matrix queries = (2 * NormalMatrix(dimensions, 20, 2)).array().round();
      const Neighbours found = NeighbourIndex(points).Search(queries, count, context);
      for (Index j = 0; j < queries.cols(); ++j) {
        std::vector<std::pair<double, Index>> all(points.cols());
        for (Index i = 0; i < points.cols(); ++i) {
          all[i] = {(points.col(i) - queries.col(j)).squaredNorm(), i};
        }
        std::sort(all.begin(), all.end());
        for (Index e = 0; e < count; ++e) {
          CHECK(all[e] == std::pair(found.squared_distances(e, j), found.points(e, j)));
        }
      }
    }
  }
}

TEST(GradientLearningFindsALinearFunction) {
  for (const Index dimensions : {2, 5, 13}) {
    for (const Index neighbours : {kAuto, Index{10}}) {
      const Matrix x = NormalMatrix(200, dimensions, 3);
      const Vector y = x.col(0) - 2 * x.col(1);
      GradientLearningOptions options = QuickLearning();
      options.neighbours = neighbours;
      options.kernel_width = 4;
      options.refits = 1;
      const GradientLearningModel model(
          Model::FromBytes(Fit(ViewOf(x), ViewOf(y), options).ToBytes()));
      Matrix gradients(200, dimensions);
      model.Gradient(ViewOf(x), ViewOf(gradients));
      CHECK_BELOW(Gap(gradients.leftCols(2).colwise().mean(), Eigen::RowVector2d(1, -2)), 0.1);
      Matrix graph(2, 2);
      model.DependenceGraph({0, 1}, 0.1, ViewOf(graph));
      CHECK_BELOW(graph(0, 1), -0.5);
      CHECK_THROWS(InvalidArgument, "out is 2 x 2", model.OuterProduct({0}, ViewOf(graph)));
      CHECK_THROWS(InvalidArgument, "need classes",
                   model.PredictProbabilities(ViewOf(x), ViewOf(graph)));
    }
  }
}

TEST(GradientLearningClassifiesWideRowsWithAnEmptyClass) {
  Matrix x = NormalMatrix(24, 50, 4);
  const Vector codes = Vector::NullaryExpr(24, [](Index i) { return i % 2 == 0 ? 0.0 : 2.0; });
  x.col(7) += 4 * codes;
  const GradientLearningModel model =
      Fit(ViewOf(x), Target(ViewOf(codes), 3), GradientLearningOptions());
  Vector predicted(24);
  model.Predict(ViewOf(x), ViewOf(predicted));
  CHECK(predicted == codes);
  Matrix probabilities(24, 3);
  model.PredictProbabilities(ViewOf(x), ViewOf(probabilities));
  CHECK_BELOW(probabilities.col(1).maxCoeff(), 1e-6);
  Index first = 0;
  ToEigen(model.importances()).col(0).maxCoeff(&first);
  CHECK(first == 7);
}

TEST(DiffusionMapIsTheSameFromChunks) {
  const Matrix x = NormalMatrix(200, 3, 5);
  Vector codes = (x.col(0).array() > 0).cast<double>();
  codes.tail(150).setConstant(-1);
  DiffusionOptions options;
  options.gradient = QuickLearning();
  options.neighbours = 25;
  const DiffusionModel whole = Fit(ViewOf(x), Target(ViewOf(codes), 2), options);
  const Data chunks = Data::FromChunks({3, 1, 2}, [&](const Data::Visit& visit) {
    for (Index first = 0; first < 200; first += 40) {
      visit({ViewOf(x).Rows(first, 40), ViewOf(codes).Rows(first, 40), {}});
    }
  });
  const DiffusionModel model(Model::FromBytes(Fit(chunks, options).ToBytes()));
  Matrix coordinates(200, 2);
  model.Transform(ViewOf(x), ViewOf(coordinates));
  CHECK_BELOW(Gap(coordinates, whole.embedding()), 1e-9);
}

}  // namespace
}  // namespace lsgdr::test
