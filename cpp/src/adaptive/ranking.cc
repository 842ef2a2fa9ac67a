#include "adaptive/ranking.h"

#include <algorithm>
#include <utility>

#include "adaptive/plane.h"
#include "learning/row_blocks.h"

namespace lsgdr::adaptive {
namespace {

// The pairs of rows for all inputs together, and the limits for one.
constexpr Index kAllPairs = 40000;
constexpr Index kLeastPairs = 200;
constexpr Index kMostPairs = 4000;

Matrix Latents(const Link& link, const Matrix& z) {
  Matrix latents(z.rows(), link.coefficients.cols());
  RowBlocks(z.rows()).ForEach([&](Index first, Index count) {
    MultiplyInto(latents.middleRows(first, count), link.basis.Features(z.middleRows(first, count)),
                 link.coefficients);
  });
  return latents;
}

}  // namespace

Index ShuffledPairs(const std::vector<Indices>& inputs, Index rows) {
  const Index each = kAllPairs / std::max<Index>(static_cast<Index>(inputs.size()), 1);
  return std::clamp(std::min(each, 1000 + 2 * rows), kLeastPairs, kMostPairs);
}

Ordering OrderDirections(const Problem& problem, const Link& link, const Matrix& z) {
  const Spectrum slopes = SummarySlopes(link, z, problem.weights);
  Ordering ordering{slopes.vectors, slopes.values.cwiseMax(0)};
  const Index k = z.cols();
  if (!NeedsPlane(problem, k)) return ordering;
  const Matrix outer = Gram(slopes.vectors * ordering.eigenvalues.cwiseSqrt().asDiagonal());
  const Matrix plane = BestPlane(problem, z, slopes.vectors).directions;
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
  return ShuffleImportances(x, weights, inputs, ShuffledPairs(inputs, x.rows()), seed, summarise,
                            context);
}

}  // namespace lsgdr::adaptive
