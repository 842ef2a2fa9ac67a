#include "diffusion/eigenpairs.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/symmetric.h"

namespace lsgdr::diffusion {
namespace {

constexpr double kResidual = 1e-10;
constexpr Index kMostProducts = 10000;
constexpr double kMostDegree = 200;
// One filter may favour a vector by this much, so that the others keep enough digits.
constexpr double kMostGrowth = 1e6;

// Damps the eigenvalues from -1 to `cut`, and raises those above. Returns the polynomial's degree.
Index Filter(const Graph& graph, double cut, Matrix& vectors, Context& context) {
  const double middle = (cut - 1) / 2;
  const double radius = (cut + 1) / 2;
  const auto degree = static_cast<Index>(
      std::clamp(std::acosh(kMostGrowth) / std::acosh((1 - middle) / radius), 1.0, kMostDegree));
  Matrix earlier = Matrix::Zero(vectors.rows(), vectors.cols());
  for (Index step = 0; step < degree; ++step) {
    graph.Step(vectors, (step == 0 ? 1 : 2) / radius, middle, earlier, context);
    vectors.swap(earlier);
  }
  return degree;
}

// Sets the pairs to the best within the span of their vectors, and returns the residuals' norms.
Vector RayleighRitz(const Graph& graph, Eigenpairs& pairs, Context& context) {
  const Index size = pairs.vectors.rows();
  Matrix columns(graph.size(), size + 1);
  columns << graph.stationary(), pairs.vectors.transpose();
  const Matrix basis = Orthonormalise(std::move(columns)).rightCols(size).transpose();
  Matrix images = Matrix::Zero(size, graph.size());
  graph.Step(basis, 1, 0, images, context);
  const Spectrum spectrum(Multiply(basis, images.transpose()));
  pairs.values = spectrum.values;
  pairs.vectors = Multiply(spectrum.vectors.transpose(), basis);
  return (Multiply(spectrum.vectors.transpose(), images) -
          pairs.values.asDiagonal() * pairs.vectors)
      .rowwise()
      .norm();
}

}  // namespace

// Convergence rests on the gap between the last eigenvalue wanted and the first left out.
Index BlockSize(Index count) { return (count + count / 4 + 12) / 8 * 8; }

Eigenpairs LeadingEigenpairs(const Graph& graph, Index count, Random& random, Context& context) {
  Eigenpairs pairs;
  pairs.vectors = Matrix::NullaryExpr(std::min(BlockSize(count), graph.size() - 1), graph.size(),
                                      [&] { return random.Uniform() - 0.5; });
  for (Index products = 0;;) {
    const double residual = RayleighRitz(graph, pairs, context).head(count).maxCoeff();
    pairs.converged = residual <= kResidual;
    if (pairs.converged || products >= kMostProducts) break;
    context.Progress(std::log(residual) / std::log(kResidual));
    // Eigenvalues that tie with the last one wanted must not be damped along with the rest.
    const double cut = std::min(pairs.values.minCoeff(), pairs.values(count - 1) - 1e-5);
    products += Filter(graph, std::clamp(cut, -0.5, 1 - 1e-5), pairs.vectors, context);
  }
  return {pairs.values.head(count), pairs.vectors.topRows(count), pairs.converged};
}

}  // namespace lsgdr::diffusion
