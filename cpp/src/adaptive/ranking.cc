#include "adaptive/ranking.h"

#include <algorithm>
#include <utility>

#include "adaptive/moments.h"
#include "adaptive/polish.h"

namespace lsgdr::adaptive {
namespace {

constexpr double kSlopeStep = 1e-4;
// The pairs of rows for all inputs together, and the limits for one.
constexpr Index kAllPairs = 40000;
constexpr Index kLeastPairs = 200;
constexpr Index kMostPairs = 4000;

Matrix Latents(const Link& link, const Matrix& z) {
  return Multiply(link.basis.Features(z), link.coefficients);
}

// Gradients are steep at the borders of classes, so their eigenvectors favour directions that each
// split off one class. A plane that keeps many classes apart must be fitted.
Matrix BestPlane(const Problem& problem, const Matrix& z, const Matrix& axes) {
  const Index k = z.cols();
  const Problem inner = problem.WithWhiteInputs(z);
  const Family family = inner.target.Families(inner)[0];
  const Matrix linear = WeightedProduct(inner.x, inner.weights, inner.responses);
  Candidate best;
  for (const Matrix& start : {axes, Spectrum(Gram(linear)).vectors}) {
    Candidate plane = Polish(inner, Begin(inner, Range(k), start.leftCols(2), family), best.score);
    if (plane.score < best.score || best.dimension() == 0) best = std::move(plane);
  }
  return best.directions;
}

}  // namespace

Spectrum SummarySlopes(const Link& link, const Matrix& z, const Vector& weights) {
  const Index k = z.cols();
  const Matrix features = link.basis.Features(z);
  const Matrix latents = Multiply(features, link.coefficients);
  const Matrix slopes = link.basis.Slopes(z, features, link.coefficients);
  const Matrix summaries = link.Summaries(latents);
  const Vector roots = (weights / weights.sum()).cwiseSqrt() / kSlopeStep;
  Matrix changes(summaries.size(), k);
  for (Index a = 0; a < k; ++a) {
    const Matrix moved =
        latents + kSlopeStep * slopes.middleCols(a * latents.cols(), latents.cols());
    changes.col(a) = Matrix(roots.asDiagonal() * (link.Summaries(moved) - summaries)).reshaped();
  }
  return Spectrum(Gram(changes.transpose()));
}

Ordering OrderDirections(const Problem& problem, const Link& link, const Matrix& z) {
  const Spectrum slopes = SummarySlopes(link, z, problem.weights);
  Ordering ordering{slopes.vectors, slopes.values.cwiseMax(0)};
  const Index k = z.cols();
  if (problem.classes <= 2 || k <= 2) return ordering;
  const Matrix outer = Gram(slopes.vectors * ordering.eigenvalues.cwiseSqrt().asDiagonal());
  const Matrix plane = BestPlane(problem, z, slopes.vectors);
  const Matrix rest = Spectrum(Gram(plane)).vectors.rightCols(k - 2);
  const auto turned = [&](const Matrix& part) {
    return Multiply(part, Spectrum(Multiply(part.transpose(), Multiply(outer, part))).vectors);
  };
  ordering.axes << turned(plane), turned(rest);
  return ordering;
}

Vector LinkImportances(const Link& link, const Matrix& x, const Matrix& loadings,
                       const Vector& weights, const std::vector<Indices>& inputs,
                       std::uint64_t seed, Context& context) {
  const Matrix z = Multiply(x, loadings);
  // A shuffled row may lie where no row does, so its latents are held to the range of the rows'.
  const Matrix fitted = Latents(link, z);
  const Vector least = fitted.colwise().minCoeff();
  const Vector most = fitted.colwise().maxCoeff();
  const auto summarise = [&](const Shuffle& shuffle) {
    Matrix moved = TakeRows(z, shuffle.rows);
    if (!shuffle.columns.empty())
      AddProduct(moved, shuffle.changes, TakeRows(loadings, shuffle.columns));
    Matrix latents = Latents(link, moved);
    for (Index m = 0; m < latents.cols(); ++m)
      latents.col(m) = latents.col(m).cwiseMax(least(m)).cwiseMin(most(m));
    return link.Summaries(latents);
  };
  const Index each = kAllPairs / std::max<Index>(static_cast<Index>(inputs.size()), 1);
  return ShuffleImportances(x, weights, inputs, std::clamp(each, kLeastPairs, kMostPairs), seed,
                            summarise, context);
}

}  // namespace lsgdr::adaptive
