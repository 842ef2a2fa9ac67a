// Rows and their extras, in memory and on a cluster.
#include <string>

#include "check.h"
#include "data/sample.h"

namespace lsgdr::test {
namespace {

// Every extra is a known function of the row, and column 1 of x is constant.
struct Tagged {
  Tagged() : x(NormalMatrix(700, 3, 1)), y(x.col(0)), group((10 * y).array().round()) {
    x.col(1).setOnes();
    gradient = 2 * x;
  }

  Chunk Part(Index first, Index count) const {
    const auto rows = [&](const Matrix& all) -> ConstMatrixView {
      return ViewOf(all).Rows(first, count);
    };
    return {rows(x), rows(y), {}, {rows(group), {}, rows(gradient)}};
  }

  Matrix x;
  Matrix y;
  Matrix group;
  Matrix gradient;
};

Sample DrawWithExtras(const Data& data) {
  Context context({});
  SampleOptions options;
  options.most_rows = 50;
  return DrawSample(data, SurveyData(data, 5, context, {"group", "gradient"}), options, context);
}

TEST(ExtrasFollowTheirRowsThroughSumChunk) {
  const Tagged rows;
  const Chunk all = rows.Part(0, 700);
  const Data whole(all.x, all.y, {}, all.extras);
  const Sample sample =
      DrawWithExtras(Data::FromCluster(whole.schema(), [&](const std::string& pass) {
        return MergeSums(SumChunk(pass, rows.Part(0, 333), 0),
                         SumChunk(pass, rows.Part(333, 367), 333));
      }));
  CHECK_BELOW(Gap(sample.Pack(), DrawWithExtras(whole).Pack()), 1e-12);
  const Rows some = sample.Take({3, 17, 49});
  const Matrix x = (some.x * sample.frame.scale.asDiagonal()).rowwise() +
                   TakeRows(sample.frame.mean, {0, 2}).reshaped().transpose();
  CHECK_BELOW(Gap(some.extras.at("gradient"), 2 * x), 1e-12);
  CHECK(Gap(some.extras.at("group"), (10 * x.col(0)).array().round()) == 0);
}

TEST(BadExtrasAreRefused) {
  Tagged rows;
  const Chunk all = rows.Part(0, 700);
  Context context({});
  CHECK_THROWS(InvalidArgument, "cannot use",
               SurveyData(Data(all.x, all.y, {}, all.extras), 5, context));
  CHECK_THROWS(InvalidArgument, "group is 9 x 1",
               DrawWithExtras(Data(all.x, all.y, {}, rows.Part(0, 9).extras)));
  rows.gradient(4, 1) = NAN;
  CHECK_THROWS(InvalidArgument, "gradient contains NaN in row 4",
               DrawWithExtras(Data(all.x, all.y, {}, all.extras)));
}

}  // namespace
}  // namespace lsgdr::test
