// The kernel: a mixture of the Matern kernels of orders 1/2, 3/2 and 5/2, which share one
// exponential, and the Gaussian kernel. So the data chooses how smooth the fit is.
#pragma once

#include "linalg/dense.h"

namespace lsgdr::predictor {

// From the roughest kernel to the smoothest.
using Amplitudes = Eigen::Vector4d;
inline constexpr Index kGaussian = 3;

// Added to squared distances. The kernel stays positive definite, and rounding near zero is no
// longer magnified by the root.
inline constexpr double kSoftening = 1e-6;
// The Gaussian kernel is exp(this r^2), which has the curvature of the Matern kernel of order 5/2.
inline constexpr double kGaussianRate = -1.0 / 6;
// With more coordinates than this, a kernel of long reach stands in for the linear term.
inline constexpr Index kMostSlopes = 512;

inline Index SlopeCount(Index coordinates) { return coordinates <= kMostSlopes ? coordinates : 0; }

// What stands for r^2. The sum of the differences along the axes is a squared distance too, in
// another space. With it each input acts in steps of its own, much as in a forest of trees.
enum class Distance : char { kEuclidean, kAxial };

// The kink of each difference at 0 is rounded over this many standard deviations, so that the
// prediction has a gradient. The `widths` below are this times the coordinates' scales.
inline constexpr double kRoundedWidth = 0.04;

// Between the rows of a and the columns of b. It allocates nothing.
void AxialDistancesInto(Output out, const Eigen::Ref<const Matrix>& a, ConstMatrixView b,
                        const Vector& widths);
// For row j of `points` and each coordinate, the sum over i of factors(i, j) times the distance
// from row i along that coordinate.
Matrix AxialSums(const Matrix& points, const Matrix& factors, const Vector& widths);

// Replaces squared distances by the kernel, or by the result of differentiating it by r and
// dividing by r, `order` times over. Orders 2 and 3 leave out the two rough kernels. With
// `weights`, only the first row is written, with each column's weighted sum. It allocates nothing.
void ToKernel(Output squared, const Amplitudes& amplitudes, int order = 0,
              const double* weights = nullptr);

inline Matrix KernelAt(Matrix squared, const Amplitudes& amplitudes, int order = 0) {
  ToKernel(squared, amplitudes, order);
  return squared;
}

}  // namespace lsgdr::predictor
