#include "reduction/sparsity.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/random.h"
#include "screening/responses.h"

namespace lsgdr::reduction {
namespace {

constexpr Index kProbes = 4;
constexpr Index kMostFound = 16;
constexpr Index kSampleRows = 5000;
// In standard deviations under sparsity.
constexpr double kDiffuseSignal = 3;
// The sum of an input's squared correlations with the others, beyond chance.
constexpr double kMuchCorrelation = 0.3;
// Few inputs are at most one in this many.
constexpr Index kFew = 3;
// A gap in scores that fitting the link to the few inputs will not close.
constexpr double kHopeless = 40;

class DiffuseSums {
 public:
  explicit DiffuseSums(const Archive& plan) : plan_(plan) {}

  void Add(const Block& block, Archive& sums) const {
    const Matrix values = block.Times(plan_.Array("readers"));
    const Matrix residuals =
        Responses(plan_).At(values.rightCols(values.cols() - kProbes), block).residuals;
    Matrix sides(block.count(), kProbes + residuals.cols());
    sides << values.leftCols(kProbes), residuals;
    sides.array().colwise() *= block.weights.array();
    block.AddTransposeTimes(sides,
                            sums.Sum("products", plan_.Array("readers").rows(), sides.cols()));
    sums.Sum("squares", sides.cols()) += sides.colwise().squaredNorm().transpose();
  }

 private:
  const Archive& plan_;
};

const Pass kDiffuseSums("reduction.diffuse", Pass::Make<DiffuseSums>);

Index PositionIn(const Indices& ascending, Index value) {
  return std::lower_bound(ascending.begin(), ascending.end(), value) - ascending.begin();
}

}  // namespace

bool LooksSparse(const Data& data, const Survey& survey, const Screening& screening,
                 std::uint64_t seed, Context& context) {
  const Index inputs = survey.frame.scale.size();
  const auto count = static_cast<double>(inputs);
  Indices found;
  for (const Index column : screening.kept) {
    if (screening.p_values(column) * count < 0.3) found.push_back(column);
  }
  if (found.empty() || static_cast<Index>(found.size()) >= kMostFound) return false;
  SampleOptions sampling;
  sampling.most_rows = kSampleRows;
  sampling.least_rows = 2;
  sampling.seed = seed;
  sampling.columns = found;
  const Sample sample = DrawSample(data, survey, sampling, context);
  Archive plan = Responses::Fit(sample, sample.x);
  Matrix& readers = plan.Sum("readers", inputs, kProbes + sample.x.cols());
  Random random(seed, 0x7a);
  for (Index i = 0; i < inputs * kProbes; ++i) readers(i) = random.Uniform() < 0.5 ? -1 : 1;
  for (Index f = 0; f < sample.x.cols(); ++f)
    readers(PositionIn(survey.frame.columns, found[f]), kProbes + f) = 1;
  plan.SetCount(kProductsOnly, 1);
  const Archive sums =
      SumRows(data, survey.frame, survey.rows, kDiffuseSums, std::move(plan), context);

  // Each column's squared norm is `count` times its square if the inputs are independent of it.
  const Eigen::ArrayXd norms = sums.Array("products").colwise().squaredNorm();
  const Eigen::ArrayXd squares = sums.Array("squares").col(0);
  const auto rows = static_cast<double>(survey.rows);
  const double correlation =
      (norms - count * squares).head(kProbes).mean() / (rows * rows * count) - 1;
  const Index residuals = norms.size() - kProbes;
  if (residuals == 0) return false;
  const double signal = (norms / squares - count).tail(residuals).maxCoeff() /
                        std::sqrt(2 * count * (1 + std::max(correlation, 0.0)));
  const double chance = 2 * std::sqrt(2 * count) / survey.effective_rows;
  return correlation < kMuchCorrelation + chance && signal < kDiffuseSignal;
}

// By forward selection.
bool FewInputsCouldCompete(const dense::Shrinkage& shrinkage, const dense::Fit& fit,
                           const Indices& columns) {
  const dense::Components& components = shrinkage.components();
  Indices singles;
  for (const Index column : columns)
    singles.push_back(PositionIn(components.singles, PositionIn(components.frame.columns, column)));
  const Index k = fit.dimension();
  const Matrix x = dense::Demeaned(TakeColumns(components.single_values(), singles));
  const Matrix responses = dense::RegressedResponses(fit);
  Matrix gram = Gram(x.transpose());
  Matrix products = dense::InnerProducts(x, responses);
  const Eigen::ArrayXd totals = responses.colwise().squaredNorm();
  Eigen::ArrayXd left = totals;

  double rival = static_cast<double>(fit.singles.size()) * shrinkage.SingleCost(k);
  for (const dense::Regression& regression : fit.regressions) rival += regression.cost;
  const auto rows = static_cast<double>(x.rows());
  double charges = 0;
  for (Index taken = 1; taken <= std::min(x.cols(), components.axes.rows() / kFew); ++taken) {
    const Eigen::ArrayXd pivots = gram.diagonal().array().max(0.0) + 1e-9 * rows;
    Index best = 0;
    (Multiply(products.cwiseAbs2(), left.inverse()).col(0).array() / pivots).maxCoeff(&best);
    const Vector reach = gram.col(best) / std::sqrt(pivots(best));
    const Matrix explained = products.row(best) / std::sqrt(pivots(best));
    AddProduct(gram, reach, reach.transpose(), -1);
    AddProduct(products, reach, explained, -1);
    left = (left - explained.row(0).transpose().array().square()).max(1e-12 * totals);
    // The inputs may come in any order, and each has a smaller share of the signal.
    charges +=
        shrinkage.SingleCost(k) - static_cast<double>(2 + k) * std::log(static_cast<double>(taken));
    if (rows * (left / totals).log().sum() + charges < rival + kHopeless) return true;
  }
  return false;
}

}  // namespace lsgdr::reduction
