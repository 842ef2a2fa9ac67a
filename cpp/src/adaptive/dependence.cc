#include "adaptive/dependence.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "adaptive/moments.h"
#include "linalg/symmetric.h"
#include "runtime/random.h"
#include "statistics/groups.h"

namespace lsgdr::adaptive {
namespace {

constexpr Index kDraws = 399;
// The part of the test's level that goes to the evidence.
constexpr double kEvidenceShare = 0.1;

double LargestSquare(const Matrix& products) {
  return Spectrum(Gram(products.transpose())).values(0);
}

// Statistics for a signal in one input, in many squares and in a linear combination.
class MomentStatistics {
 public:
  MomentStatistics(const Matrix& x, const Vector& weights)
      : marginal_(MarginalFeatures(x, weights).transpose()),
        linear_((weights.cwiseSqrt().asDiagonal() * Decorrelated(x, weights, 1e-9)).transpose()) {}

  // The responses' rows are multiplied by the roots of the weights.
  Vector Of(const Matrix& responses) const {
    const Vector alone = MarginalStatistics(Multiply(marginal_, responses));
    return Eigen::Vector3d(alone.maxCoeff(), alone.sum(),
                           linear_.rows() > 0 ? LargestSquare(Multiply(linear_, responses)) : 0);
  }

 private:
  Matrix marginal_;
  Matrix linear_;
};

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
  const MomentStatistics statistics(TakeRows(problem.x, rows), Vector::Ones(count));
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
  const MomentStatistics statistics(problem.x, weights);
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
  // A heavy unit draws the means towards itself, which hides some of its size.
  const Array totals = GroupSums(weights, units);
  const Array squares =
      GroupSums(weights.asDiagonal() * problem.responses, units).rowwise().squaredNorm();
  const auto columns = static_cast<double>(std::max<Index>(responses.cols(), 1));
  const Array leverages = (totals + squares / (columns * totals)) / problem.rows();
  const Vector gains = TakeRows((1 - leverages.min(0.75)).rsqrt(), units);
  const Vector ones = Vector::Ones(problem.count());
  return MonteCarloPValue(problem, flipped(ones, ones), [&](Random& random) {
    Vector signs(totals.size());
    for (double& sign : signs) sign = random.Below(2) == 0 ? -1 : 1;
    return flipped(TakeRows(signs, units), gains);
  });
}

double ResamplingPValue(const Problem& problem) {
  if (!problem.target.Exchangeable()) return SignFlipPValue(problem);
  const bool exchangeable = problem.groups.empty() &&
                            problem.effective() > (1 - 1e-9) * static_cast<double>(problem.count());
  return std::max(PermutationPValue(problem), exchangeable ? 0 : SignFlipPValue(problem));
}

}  // namespace

double LogDependencePValue(const Problem& problem, double score, std::optional<double> screening) {
  if (problem.effective() < 4) return 0;  // Two or three rows hold nearly all the weight.
  // A Bayes factor exceeds 1 / p with a chance of at most p.
  const double bound = score / 2 - std::log(kEvidenceShare);
  if (bound < -std::log(kDraws + 1)) return bound;
  const double simple = screening ? *screening : ResamplingPValue(problem);
  return std::min({bound, std::log(std::max(simple, 1e-300) / (1 - kEvidenceShare)), 0.0});
}

}  // namespace lsgdr::adaptive
