// The coordinates in which gradients are learned. Here and in the rest of this method, each row of
// the data is a column, so that its values lie together.
#pragma once

#include "linalg/dense.h"
#include "runtime/context.h"

namespace lsgdr::gradient_learning {

// The principal axes of the rows. Wide data has fewer than it has rows, and loses nothing, since
// the best gradients lie in the rows' span.
struct Axes {
  // The axes are the orthonormal rows of mixture * basis. For wide data the basis is the data
  // itself, and that product, which is as large, is never formed.
  Matrix mixture;
  Matrix basis;
  Matrix points;  // The data along the axes.
};

// `x` is centred, with one row for each of the data's.
Axes PrincipalAxes(Matrix x);

// z = map * points has a median distance of 1. Its axes are principal too, which the
// preconditioner relies on.
struct Metric {
  Matrix map;
  Matrix z;
};

Metric PlainMetric(const Matrix& points);
// Shrinks the directions in which the gradients, of this mean outer product, are small.
Metric LearnedMetric(const Matrix& points, const Matrix& outer_product);

// Features whose inner products are the Gaussian kernel's values, as far as the centres can tell
// (Nystrom). They come in order of decreasing variance.
struct KernelFeatures {
  KernelFeatures(Matrix centre_points, double kernel_width);

  // features x points.
  Matrix At(const Matrix& z, Context& context) const;

  Matrix centres;
  double width;
  Matrix whitener;  // features x centres.
};

}  // namespace lsgdr::gradient_learning
