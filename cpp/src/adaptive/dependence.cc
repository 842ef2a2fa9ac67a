#include "adaptive/dependence.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "adaptive/inference.h"
#include "adaptive/moments.h"
#include "linalg/symmetric.h"
#include "runtime/random.h"
#include "statistics/chi_squared.h"
#include "statistics/groups.h"

namespace lsgdr::adaptive {
namespace {

constexpr Index kDraws = 399;
// The part of the test's level that goes to the evidence.
constexpr double kEvidenceShare = 0.1;
// The rows of long data are dealt into this many sets, whose signs are flipped. More add little
// power.
constexpr Index kFlippedSets = 64;
// Of the largest. Smaller combinations of y's features are rough, and mostly noise.
constexpr double kLeastFeatureVariance = 1e-3;

double LargestSquare(const Matrix& products) {
  return Spectrum(Gram(products.transpose())).values(0);
}

// For a signal in one input, in many squares and in a linear combination. From the responses'
// products with the inputs' marginal features, and with the whitened inputs.
Vector StatisticsOf(const Matrix& marginal, const Matrix& linear) {
  const Vector alone = MarginalStatistics(marginal);
  return Eigen::Vector3d(alone.maxCoeff(), alone.sum(),
                         linear.rows() > 0 ? LargestSquare(linear) : 0);
}

class MomentStatistics {
 public:
  MomentStatistics(const Matrix& x, const Vector& weights, const Covariates& covariates)
      : marginal_(MarginalFeatures(x, weights, covariates).transpose()),
        linear_((weights.cwiseSqrt().asDiagonal() *
                 Decorrelated(covariates.Residuals(x), weights, 1e-9))
                    .transpose()) {}

  // The responses' rows are multiplied by the roots of the weights.
  Vector Of(const Matrix& responses) const {
    return StatisticsOf(Multiply(marginal_, responses), Multiply(linear_, responses));
  }

 private:
  Matrix marginal_;
  Matrix linear_;
};

Vector RandomSigns(Index count, Random& random) {
  Vector signs(count);
  for (double& sign : signs) sign = random.Below(2) == 0 ? -1 : 1;
  return signs;
}

// A heavy unit draws the means towards itself, which hides some of its size. These restore it.
Vector HiddenSizes(const Array& leverages) {
  constexpr double kMostHidden = 0.75;
  return (1 - leverages.min(kMostHidden)).rsqrt();
}

// Of the `observed` statistics, the one that stands out most from those drawn counts.
double MonteCarloPValue(const Problem& problem, const Vector& observed,
                        const std::function<Vector(Random&)>& drawn) {
  Matrix statistics(kDraws + 1, observed.size());
  statistics.row(kDraws) = observed;
  problem.context.ParallelFor(kDraws, [&](Index draw) {
    Random random(problem.options.seed, 101 + draw);
    statistics.row(draw) = drawn(random);
  });
  statistics = Centred(statistics, Vector::Ones(statistics.rows()));
  for (auto column : statistics.colwise()) column /= column.norm() + 1e-6;
  const Vector largest = statistics.rowwise().maxCoeff();
  return static_cast<double>((largest.array() >= largest(kDraws) - 1e-9).count()) / (kDraws + 1);
}

// A weight moves with its y, so this is exact for independent rows unless the weights depend on x.
double PermutationPValue(const Problem& problem) {
  Indices rows;
  const double negligible = 1e-6 * problem.weights.mean();
  for (Index i = 0; i < problem.count(); ++i) {
    if (problem.weights(i) > negligible) rows.push_back(i);
  }
  const auto count = static_cast<Index>(rows.size());
  const MomentStatistics statistics(TakeRows(problem.x, rows), Vector::Ones(count), {});
  const Matrix responses = TakeRows(problem.weights.asDiagonal() * problem.responses, rows);
  return MonteCarloPValue(problem, statistics.Of(responses), [&](Random& random) {
    return statistics.Of(TakeRows(responses, random.Permutation(count)));
  });
}

// Each independent unit's responses get a random sign. That holds for any weights and groups, but
// only as the units become many. With groups, a fourth statistic looks within them.
double SignFlipPValue(const Problem& problem) {
  const Vector& weights = problem.weights;
  const Indices units = problem.groups.empty() ? Range(problem.count()) : problem.groups;
  const MomentStatistics statistics(problem.x, weights, problem.covariates);
  const Matrix responses = weights.cwiseSqrt().asDiagonal() * problem.responses;
  const WithinGroups within(problem, Whitened(problem, Range(problem.inputs())).x);
  const auto flipped = [&](const Vector& signs, const Vector& gains) {
    Vector values = statistics.Of(signs.cwiseProduct(gains).asDiagonal() * responses);
    if (within.empty()) return values;
    values.conservativeResize(4);
    values(3) =
        LargestSquare(WeightedProduct(within.x, signs.cwiseProduct(weights), within.responses));
    return values;
  };
  const Array totals = GroupSums(weights, units);
  const Array squares =
      GroupSums(weights.asDiagonal() * problem.responses, units).rowwise().squaredNorm();
  const auto columns = static_cast<double>(std::max<Index>(responses.cols(), 1));
  Array leverages = (totals + squares / (columns * totals)) / problem.rows();
  if (!problem.covariates.empty())
    leverages += GroupSums(problem.covariates.Leverages(), units).array();
  const Vector gains = TakeRows(HiddenSizes(leverages), units);
  const Vector ones = Vector::Ones(problem.count());
  return MonteCarloPValue(problem, flipped(ones, ones), [&](Random& random) {
    return flipped(TakeRows(RandomSigns(totals.size(), random), units), gains);
  });
}

double ResamplingPValue(const Problem& problem) {
  if (!problem.target.Exchangeable() || !problem.covariates.empty()) return SignFlipPValue(problem);
  const bool exchangeable = problem.groups.empty() &&
                            problem.effective() > (1 - 1e-9) * static_cast<double>(problem.count());
  return std::max(PermutationPValue(problem), exchangeable ? 0 : SignFlipPValue(problem));
}

// A constant, and then each input and its square, with far values pulled in.
Matrix InputPowers(const Matrix& x) {
  Matrix powers(x.rows(), 1 + 2 * x.cols());
  powers.col(0).setOnes();
  for (Index j = 0; j < x.cols(); ++j) {
    powers.col(1 + 2 * j) = PulledIn(x.col(j));
    powers.col(2 + 2 * j) = powers.col(1 + 2 * j).cwiseAbs2();
  }
  return powers;
}

// For each set of rows, the products of InputPowers with a constant and the features of y.
class SetSums {
 public:
  explicit SetSums(const Archive& plan) : plan_(plan) {}

  void Add(const Block& block, Archive& sums) const {
    const Matrix& x = block.x;
    const Vector& weights = block.weights;
    const Matrix features =
        Multiply(TargetTypeOf(block.schema()).PlannedFeatures(plan_, block), plan_.Array("turn"));
    Matrix sides(x.rows(), 1 + features.cols());
    sides << weights, weights.asDiagonal() * features;
    Indices sets = Range(x.rows(), block.first_row);
    for (Index& set : sets) set %= kFlippedSets;
    if (block.schema().group) sets = DealGroups(block.extras.at("group"), kFlippedSets);
    const Matrix products = GroupScores(InputPowers(x), sides, sets);
    sums.Sum("sets", kFlippedSets, products.cols()).topRows(products.rows()) += products;
  }

 private:
  const Archive& plan_;
};

const Pass kSetSums("adaptive.moments", Pass::Make<SetSums>);

// A column for each set: its products of the responses with the powers, about the means of all
// rows.
Matrix CentredSets(const Matrix& sums, Index responses) {
  const Index powers = sums.cols() / (1 + responses) - 1;
  const Matrix all = Vector(sums.colwise().sum()).reshaped(1 + responses, 1 + powers);
  const auto centring = [&](const Vector& totals) {
    Matrix map(totals.size() - 1, totals.size());
    map << -totals.tail(map.rows()) / totals(0), Matrix::Identity(map.rows(), map.rows());
    return map;
  };
  const Matrix left = centring(all.col(0));
  const Vector means = all.row(0).tail(powers) / all(0, 0);
  Matrix sets(powers * responses, sums.rows());
  for (Index s = 0; s < sums.rows(); ++s) {
    const Matrix own = Multiply(left, Vector(sums.row(s)).reshaped(1 + responses, 1 + powers));
    sets.col(s) =
        Matrix(own.rightCols(powers).transpose() - Multiply(means, own.col(0).transpose()))
            .reshaped();
  }
  return sets / std::sqrt(all(0, 0));
}

// A Bayes factor exceeds 1 / p with a chance of at most p.
double LogBound(double score) { return score / 2 - std::log(kEvidenceShare); }

}  // namespace

bool ShowsDependence(double score) { return LogBound(score) < -std::log(kDraws + 1); }

MomentTest TestAllRows(const Data& data, const Sample& sample, const Problem& problem) {
  const Vector& weights = problem.weights;
  Archive plan = problem.target.PlanFeatures(sample);
  const Matrix features = Centred(problem.target.PlannedFeatures(plan, sample), weights);
  const Matrix turn = Whitener(MeanSquare(features, weights), kLeastFeatureVariance);
  plan.Set("turn", turn);
  const Matrix sums =
      SumRows(data, sample, kSetSums, std::move(plan), problem.context).Array("sets");
  const Matrix sets = CentredSets(sums, turn.cols());

  const Index inputs = problem.inputs();
  const Matrix powers = Centred(InputPowers(sample.x).rightCols(2 * inputs), weights);
  const Vector units =
      (Multiply(powers.cwiseAbs2().transpose(), weights / problem.rows()).array() + 1e-3).rsqrt();
  Indices lines = Range(inputs);
  for (Index& line : lines) line *= 2;
  const Matrix whitener = Whitener(MeanSquare(TakeColumns(powers, lines), weights), 1e-9);
  const auto products = [&](const Vector& signs) {
    const Matrix all = Multiply(sets, signs).reshaped(2 * inputs, turn.cols());
    return std::pair<Matrix, Matrix>(units.asDiagonal() * all,
                                     Multiply(whitener.transpose(), TakeRows(all, lines)));
  };
  const auto [marginal, linear] = products(Vector::Ones(kFlippedSets));
  const Vector gains = HiddenSizes(sums.col(0) / sums.col(0).sum());
  const double p = MonteCarloPValue(problem, StatisticsOf(marginal, linear), [&](Random& random) {
    const auto flipped = products(gains.cwiseProduct(RandomSigns(kFlippedSets, random)));
    return StatisticsOf(flipped.first, flipped.second);
  });

  // The linear combination, unless one input alone is less likely to stand out so far by chance.
  Index best = 0;
  const double alone =
      ChiSquaredTail(MarginalStatistics(marginal).maxCoeff(&best), turn.cols() + 1);
  const Spectrum spectrum(Gram(linear.transpose()));
  if (static_cast<double>(inputs) * alone <
      ChiSquaredTail(spectrum.values(0), inputs + turn.cols() - 1))
    return {p, Vector::Unit(inputs, best)};
  return {p, problem.scales.cwiseProduct(
                 Multiply(whitener, Multiply(linear, spectrum.vectors.col(0))))};
}

double LogDependencePValue(const Problem& problem, double score, std::optional<double> moments) {
  if (problem.effective() < 4) return 0;  // Two or three rows hold nearly all the weight.
  if (ShowsDependence(score)) return LogBound(score);
  const double simple = moments ? *moments : ResamplingPValue(problem);
  return std::min(
      {LogBound(score), std::log(std::max(simple, 1e-300) / (1 - kEvidenceShare)), 0.0});
}

}  // namespace lsgdr::adaptive
