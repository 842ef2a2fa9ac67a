#include "dense/components.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/random.h"

namespace lsgdr::dense {
namespace {

// A sample is held if it has at most this many values, and decomposed in full if its shorter side
// is at most this long.
constexpr Index kMostValues = Index{1} << 24;
constexpr Index kMostSparseValues = Index{1} << 20;
constexpr Index kMostSide = 1600;
// A sketch has as many columns as this many loadings allow, within the limits.
constexpr Index kSketchValues = Index{1} << 21;
constexpr Index kLeastSketch = 48;
constexpr Index kMostSketch = 512;
constexpr int kSketchPasses = 2;
// Of the logarithms of the inputs' scales. Below this, standardising changes little.
constexpr double kUnequalScales = 0.2;
// Smaller eigenvalues, relative to the largest, are mostly rounding.
constexpr double kLeastVariance = 1e-12;
constexpr Index kPanel = 256;
constexpr Index kGramTasks = 4;

class CovarianceTimes {
 public:
  explicit CovarianceTimes(const Archive& plan) : basis_(plan.Array("basis")) {}

  void Add(const Block& block, Archive& sums) const {
    block.AddTransposeTimes(block.weights.asDiagonal() * block.Times(basis_),
                            sums.Sum("product", basis_.rows(), basis_.cols()));
  }

 private:
  const Matrix& basis_;
};

const Pass kCovarianceTimes("dense.covariance_times", Pass::Make<CovarianceTimes>);

// A basis that nearly holds the leading components, by randomised subspace iteration.
Matrix Sketch(const Data& data, const Survey& survey, const Vector& units, std::uint64_t seed,
              Context& context) {
  const Index width = std::min({std::clamp(kSketchValues / units.size(), kLeastSketch, kMostSketch),
                                units.size(), survey.rows});
  Random random(seed, 0xd5);
  Matrix basis(units.size(), width);
  for (double& entry : basis.reshaped()) entry = random.Uniform() - 0.5;
  for (int pass = 0; pass < kSketchPasses; ++pass) {
    Archive plan;
    plan.Set("basis", units.asDiagonal() * basis);
    plan.SetCount(kProductsOnly, 1);
    basis = Orthonormalise(units.asDiagonal() * SumRows(data, survey.frame, survey.rows,
                                                        kCovarianceTimes, std::move(plan), context)
                                                    .Array("product"));
  }
  return units.asDiagonal() * basis;
}

// The sum of panel(first, count) times its transpose, over panels that cover `total`.
template <typename Panel>
Matrix GramOfPanels(Index size, Index total, Context& context, const Panel& panel) {
  std::vector<Matrix> sums(kGramTasks);
  context.ParallelFor(kGramTasks, [&](Index task) {
    sums[task].setZero(size, size);
    for (Index first = task * kPanel; first < total; first += kGramTasks * kPanel) {
      context.Check();
      AddLowerGram(sums[task], panel(first, std::min(kPanel, total - first)));
    }
  });
  for (Index task = 1; task < kGramTasks; ++task) sums[0] += sums[task];
  return std::move(sums[0]);
}

// The thin SVD of the sample's leading columns times `units`, from the smaller Gram matrix.
void FactorSample(Components& out, const Vector& units, Context& context) {
  const auto x = out.sample->x.leftCols(units.size());
  const Vector mean = x.colwise().mean();
  const auto block = [&](Index row, Index rows, Index column, Index columns) -> Matrix {
    return (x.block(row, column, rows, columns).rowwise() -
            mean.segment(column, columns).transpose()) *
           units.segment(column, columns).asDiagonal();
  };
  const bool wide = x.cols() > x.rows();
  const Spectrum spectrum(GramOfPanels(std::min(x.rows(), x.cols()), std::max(x.rows(), x.cols()),
                                       context, [&](Index first, Index count) -> Matrix {
                                         if (wide) return block(0, x.rows(), first, count);
                                         return block(first, count, 0, x.cols()).transpose();
                                       }));
  const Index rank = std::min(
      (spectrum.values.array() > kLeastVariance * spectrum.values(0)).count(), x.rows() - 1);
  out.variances = spectrum.values.head(rank);
  const auto vectors = spectrum.vectors.leftCols(rank);
  if (wide) {
    out.scores = Demeaned(vectors);
    out.axes = Multiply(x.transpose(), out.scores * out.variances.cwiseInverse().asDiagonal());
    out.axes.array().colwise() *= units.array().square();
  } else {
    out.axes = units.asDiagonal() * vectors * out.variances.cwiseSqrt().cwiseInverse().asDiagonal();
    out.scores = Demeaned(Multiply(x, out.axes));
  }
  out.origin = Multiply(mean.transpose(), out.axes).transpose();
}

Components FromSketch(const Data& data, const Survey& survey, const Vector& units,
                      const Indices& promising, SampleOptions sampling, Context& context) {
  Components out;
  out.sketched = true;
  const Matrix basis = Sketch(data, survey, units, sampling.seed, context);
  const Indices& columns = survey.frame.columns;
  sampling.projection.setZero(basis.rows(), basis.cols() + static_cast<Index>(promising.size()));
  sampling.projection.leftCols(basis.cols()) = basis;
  for (const Index column : promising) {
    const Index position =
        std::lower_bound(columns.begin(), columns.end(), column) - columns.begin();
    sampling.projection(position, basis.cols() + static_cast<Index>(out.singles.size())) = 1;
    out.singles.push_back(position);
  }
  out.sample = std::make_shared<Sample>(DrawSample(data, survey, sampling, context));
  out.frame = survey.frame;
  out.frame.y_mean = out.sample->frame.y_mean;
  out.frame.y_scale = out.sample->frame.y_scale;
  FactorSample(out, Vector::Ones(basis.cols()), context);
  out.axes = Multiply(basis, out.axes);
  return out;
}

}  // namespace

std::vector<Components> Decompose(const Data& data, const Survey& survey, const Indices& promising,
                                  const AdaptiveOptions& options, Context& context) {
  const Vector& scale = survey.frame.scale;
  std::vector<Vector> choices{Vector::Ones(scale.size())};
  const Eigen::ArrayXd logs = scale.array().log();
  if ((logs - logs.mean()).square().mean() > kUnequalScales * kUnequalScales)
    choices.emplace_back((scale / scale.maxCoeff()).cwiseMax(1e-30));

  SampleOptions sampling;
  sampling.most_rows = options.tuning_rows;
  sampling.seed = options.seed;
  const Index rows = std::min(options.tuning_rows, survey.rows);
  std::shared_ptr<const Sample> held;
  if (rows * scale.size() <= (survey.sparse ? kMostSparseValues : kMostValues) &&
      std::min(rows, scale.size()) <= kMostSide)
    held = std::make_shared<Sample>(DrawSample(data, survey, sampling, context));

  std::vector<Components> all;
  for (const Vector& units : choices) {
    Components components;
    if (held) {
      components.sample = held;
      components.frame = held->frame;
      components.singles = Range(scale.size());
      FactorSample(components, units, context);
    } else {
      components = FromSketch(data, survey, units, promising, sampling, context);
    }
    components.units = units;
    if (components.rank() > 0) all.push_back(std::move(components));
  }
  return all;
}

}  // namespace lsgdr::dense
