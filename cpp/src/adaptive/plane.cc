#include "adaptive/plane.h"

#include <utility>

namespace lsgdr::adaptive {

Candidate BestPlane(const Problem& problem, const Matrix& z, const Matrix& axes) {
  const Index k = z.cols();
  const Problem inner = problem.WithWhiteInputs(z);
  const Family family = inner.target.Families(inner)[0];
  const Matrix linear = WeightedProduct(inner.x, inner.weights, inner.responses);
  Candidate best;
  for (const Matrix& start :
       {Matrix(Matrix::Identity(k, k)), axes, Spectrum(Gram(linear)).vectors}) {
    Candidate plane = Polish(inner, Begin(inner, Range(k), start.leftCols(2), family), best.score);
    if (plane.score < best.score || best.dimension() == 0) best = std::move(plane);
  }
  return best;
}

void IncludeBestPlane(const Problem& problem, const Candidate& start, Findings& findings) {
  const Candidate& chosen = findings.chosen;
  const Index k = chosen.dimension();
  const auto fit = [&](const Matrix& directions, bool moving) {
    return Polish(problem, Begin(problem, chosen.inputs, directions, chosen.family, chosen.shape),
                  kNoRival, moving);
  };
  const Whitened space(problem, chosen.inputs);
  const Matrix own = space.Locate(problem, findings.averaged);
  const Candidate free = fit(start.directions, true);
  const Matrix plane = space.Locate(problem, free.directions);
  const Matrix axes = Spectrum(Gram(Multiply(own.transpose(), plane))).vectors;
  const double within = BestPlane(problem, Multiply(space.x, own), axes).score;
  // That plane pays nothing for its loadings. Charge it a little more than chance gains by them.
  if (free.score > within + static_cast<double>(3 * (space.rank() - k))) return;
  Matrix nested(own.rows(), k);
  nested << plane, Multiply(own, axes.rightCols(k - 2));
  Candidate other = fit(Multiply(space.map, Orthonormalise(nested)), false);
  // Two fits to independent samples would differ by about this much.
  if (other.score > chosen.score + static_cast<double>(2 * k * (space.rank() - k))) return;
  findings.averaged = other.directions;
  findings.scatter.resize(findings.scatter.rows(), 0);
  findings.chosen = std::move(other);
}

}  // namespace lsgdr::adaptive
