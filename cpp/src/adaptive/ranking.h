// Which directions and inputs are the most useful, by how far they move the summaries of the fitted
// law: the mean and the standard deviation of y, or the chances of the classes.
#pragma once

#include <vector>

#include "adaptive/problem.h"
#include "learning/link.h"
#include "statistics/importances.h"

namespace lsgdr::adaptive {

struct Ordering {
  Matrix axes;         // Orthonormal in z, the most useful first.
  Vector eigenvalues;  // Of SummarySlopes, decreasing.
};

// For a link that was fitted to z, the whitened projections of the problem's rows. The axes are
// that matrix's eigenvectors, except that with classes the first two span the plane in which the
// classes are likeliest.
Ordering OrderDirections(const Problem& problem, const Link& link, const Matrix& z);

// ShuffleImportances of the link at x times `loadings`, for these sets of columns.
Vector LinkImportances(const Link& link, const Matrix& x, const Matrix& loadings,
                       const Vector& weights, const std::vector<Indices>& inputs,
                       std::uint64_t seed, Context& context);

// How many pairs of rows each of these inputs gets.
Index ShuffledPairs(const std::vector<Indices>& inputs, Index rows);

}  // namespace lsgdr::adaptive
