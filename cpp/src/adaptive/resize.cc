#include "adaptive/resize.h"

#include <algorithm>
#include <cmath>

#include "adaptive/moments.h"
#include "linalg/symmetric.h"

namespace lsgdr::adaptive {
namespace {

// The given inputs, and those whose statistic exceeds the largest that noise would give.
Indices WithOutstanding(const Problem& problem, const Indices& inputs, const Matrix& residuals) {
  const Vector statistics = MarginalStatistics(problem, residuals);
  const double bar = std::sqrt(residuals.cols()) + std::sqrt(2 * std::log(problem.inputs()));
  Indices joined;
  for (Index j = 0; j < problem.inputs(); ++j) {
    if (statistics(j) > bar * bar || std::binary_search(inputs.begin(), inputs.end(), j))
      joined.push_back(j);
  }
  return problem.support.ColumnsOf(problem.support.InputsOf(joined));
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
  starts.push_back({inputs, Multiply(space.map, directions)});
}

// What least squares on the features leaves of the smoothest response.
Matrix PlainResiduals(const Problem& problem, const Matrix& features) {
  const Matrix gram = WeightedGram(features, problem.weights);
  const Matrix response = problem.responses.leftCols(1);
  const Matrix fitted = Cholesky(gram, 1 + 1e-9 * gram.trace())
                            .Solve(WeightedProduct(features, problem.weights, response));
  return Decorrelated(response - Multiply(features, fitted), problem.weights, 0);
}

}  // namespace

Start Shrunk(const Problem& problem, const Candidate& candidate) {
  const Matrix axes =
      Spectrum(WeightedGram(candidate.Evaluate(problem).gradients, problem.weights)).vectors;
  return {candidate.inputs, Multiply(candidate.directions, axes.leftCols(axes.cols() - 1))};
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
  // Among many inputs, the second moments of several scores are mostly noise.
  if (problem.inputs() > 20)
    AddStart(problem, candidate, all, PlainResiduals(problem, at.features), starts);
  return starts;
}

}  // namespace lsgdr::adaptive
