// The leading eigenpairs of a graph, by subspace iteration with Chebyshev filters (Zhou and Saad
// 2007). Unlike Lanczos's method it finds repeated eigenvalues, which clusters and symmetric shapes
// give, and it reads the graph once for a whole block of vectors.
#pragma once

#include "diffusion/graph.h"
#include "runtime/random.h"

namespace lsgdr::diffusion {

struct Eigenpairs {
  Vector values;   // Decreasing, without the stationary vector's 1.
  Matrix vectors;  // Orthonormal rows.
  bool converged = false;
};

// `count` is below the graph's size.
Eigenpairs LeadingEigenpairs(const Graph& graph, Index count, Random& random, Context& context);

// The number of vectors that are iterated to find `count`.
Index BlockSize(Index count);

}  // namespace lsgdr::diffusion
