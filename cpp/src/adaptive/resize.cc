#include "adaptive/resize.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "adaptive/moments.h"
#include "linalg/shared.h"
#include "linalg/symmetric.h"
#include "statistics/chi_squared.h"

namespace lsgdr::adaptive {
namespace {

// One more input is tried as a direction if a polynomial of this degree, which holds two waves,
// explains one of this many responses at this level, corrected for the search.
constexpr Index kDegree = 6;
constexpr Index kSmoothResponses = 4;
constexpr double kAxisLevel = 0.01;

// The given inputs, and those whose statistic exceeds the largest that noise would give.
Indices WithOutstanding(const Problem& problem, const Indices& inputs, const Matrix& residuals) {
  const Vector statistics = MarginalStatistics(problem, residuals);
  const double bar = std::sqrt(residuals.cols()) + std::sqrt(2 * std::log(problem.inputs()));
  Indices joined;
  for (Index j = 0; j < problem.inputs(); ++j) {
    if (statistics(j) > bar * bar || std::binary_search(inputs.begin(), inputs.end(), j))
      joined.push_back(j);
  }
  return problem.support.WholeInputs(joined);
}

// The candidate's directions, and the one outside their span that best explains the residuals.
void AddStart(const Problem& problem, const Candidate& candidate, const Indices& inputs,
              const Matrix& residuals, std::vector<Start>& starts) {
  const Whitened space(problem, inputs);
  if (space.rank() <= candidate.dimension() || residuals.cols() == 0) return;
  const Matrix own = space.Locate(problem, candidate.directions);
  const Matrix outside = Matrix::Identity(space.rank(), space.rank()) - Gram(own);
  const Matrix moments = MomentMatrix(space.x, residuals, problem.weights);
  Matrix directions(space.rank(), own.cols() + 1);
  directions << own, Spectrum(Multiply(Multiply(outside, moments), outside)).vectors.col(0);
  starts.push_back({"residual moments", inputs, Multiply(space.map, directions)});
}

// What least squares on the features leaves of the smoothest responses.
Matrix PlainResiduals(const Problem& problem, const Matrix& features) {
  const Matrix gram = WeightedGram(features, problem.weights);
  const Matrix response =
      problem.responses.leftCols(std::min(kSmoothResponses, problem.responses.cols()));
  const Matrix fitted = Cholesky(gram, 1 + 1e-9 * gram.trace())
                            .Solve(WeightedProduct(features, problem.weights, response));
  return Decorrelated(response - Multiply(features, fitted), problem.weights, 1e-9);
}

// The candidate's directions and one more input, if a polynomial in it explains the residuals. That
// finds an input whose effect is a wave, which two moments miss.
void AddAxisStart(const Problem& problem, const Candidate& candidate, const Matrix& features,
                  std::vector<Start>& starts) {
  if (static_cast<Index>(candidate.inputs.size()) == problem.inputs()) return;
  const Matrix residuals = PlainResiduals(problem, features);
  if (residuals.cols() == 0) return;
  const Vector roots = problem.weights.cwiseSqrt();
  Vector statistics = Vector::Zero(problem.inputs());
  const Indices others = OtherRows(problem.inputs(), candidate.inputs);
  ShareColumns(problem.count(), static_cast<Index>(others.size()), kHeavyEffort, [&](Index other) {
    const Vector pulled = PulledIn(problem.x.col(others[other]));
    Matrix powers(problem.count(), kDegree + 1);
    powers.col(0) = roots;
    for (Index p = 1; p <= kDegree; ++p) powers.col(p) = powers.col(p - 1).cwiseProduct(pulled);
    statistics(others[other]) = WeightedProduct(Orthonormalise(std::move(powers)), roots, residuals)
                                    .colwise()
                                    .squaredNorm()
                                    .maxCoeff();
  });
  Index best = 0;
  const auto tests = static_cast<double>(problem.inputs() * residuals.cols());
  if (tests * ChiSquaredTail(statistics.maxCoeff(&best), kDegree) > kAxisLevel) return;
  Indices inputs = candidate.inputs;
  inputs.push_back(best);
  inputs = problem.support.WholeInputs(inputs);
  const Whitened space(problem, inputs);
  if (space.rank() <= candidate.dimension()) return;
  Matrix directions(problem.inputs(), candidate.dimension() + 1);
  directions << candidate.directions, Vector::Unit(problem.inputs(), best);
  starts.push_back(
      {"one input", inputs, Multiply(space.map, space.Locate(problem, directions)), true});
}

}  // namespace

Start Shrunk(const Problem& problem, const Candidate& candidate) {
  const Matrix axes =
      Spectrum(WeightedGram(candidate.Evaluate(problem).gradients, problem.weights)).vectors;
  return {"one fewer", candidate.inputs,
          Multiply(candidate.directions, axes.leftCols(axes.cols() - 1))};
}

std::vector<Start> Grown(const Problem& problem, const Candidate& candidate) {
  const Evaluation at = candidate.Evaluate(problem);
  const Matrix scores = at.scores.array() * (candidate.link.Curvatures(at).array() + 1e-3).rsqrt();
  const Matrix residuals = Decorrelated(scores.cwiseMax(-4).cwiseMin(4), problem.weights, 1e-3);
  if (residuals.cols() == 0) return {};
  const Indices all = Range(problem.inputs());
  const Indices few = WithOutstanding(problem, candidate.inputs, residuals);
  std::vector<Start> starts;
  AddStart(problem, candidate, all, residuals, starts);
  if (few != all) AddStart(problem, candidate, few, residuals, starts);
  AddAxisStart(problem, candidate, at.features, starts);
  for (Start& start : starts) start.needed = static_cast<Index>(candidate.inputs.size());
  return starts;
}

}  // namespace lsgdr::adaptive
