#include "adaptive/dependence.h"

#include <algorithm>
#include <cmath>

#include "adaptive/moments.h"
#include "linalg/symmetric.h"
#include "runtime/random.h"

namespace lsgdr::adaptive {
namespace {

constexpr Index kPermutations = 399;
// The part of the test's level that goes to the evidence.
constexpr double kEvidenceShare = 0.1;

// Three statistics, for a signal in one input, in a linear combination and in many squares. The one
// that stands out most counts.
double PermutationPValue(const Problem& problem) {
  const Vector roots = problem.weights.cwiseSqrt();
  const Matrix marginal = MarginalFeatures(problem).transpose();
  const Matrix linear =
      (roots.asDiagonal() * Whitened(problem, Range(problem.inputs())).x).transpose();
  const Matrix responses = roots.asDiagonal() * problem.responses;
  Matrix statistics(kPermutations + 1, 3);
  problem.context.ParallelFor(kPermutations + 1, [&](Index draw) {
    const Matrix shuffled =
        draw == 0
            ? responses
            : TakeRows(responses,
                       Random(problem.options.seed, 100 + draw).Permutation(responses.rows()));
    const Vector alone = MarginalStatistics(Multiply(marginal, shuffled));
    statistics.row(draw) << alone.maxCoeff(),
        Spectrum(Gram(Multiply(linear, shuffled).transpose())).values(0), alone.sum();
  });
  statistics = Centred(statistics, Vector::Ones(statistics.rows()));
  for (auto column : statistics.colwise()) column /= column.norm() + 1e-6;
  const Vector largest = statistics.rowwise().maxCoeff();
  return static_cast<double>((largest.array() >= largest(0) - 1e-9).count()) / (kPermutations + 1);
}

}  // namespace

double LogDependencePValue(const Problem& problem, double score, std::optional<double> screening) {
  if (problem.rows() < 4) return 0;  // Two or three rows hold nearly all the weight.
  // A Bayes factor exceeds 1 / p with a chance of at most p.
  const double bound = score / 2 - std::log(kEvidenceShare);
  if (bound < -std::log(kPermutations + 1)) return bound;
  const double simple = screening ? *screening : PermutationPValue(problem);
  return std::min({bound, std::log(std::max(simple, 1e-300) / (1 - kEvidenceShare)), 0.0});
}

}  // namespace lsgdr::adaptive
