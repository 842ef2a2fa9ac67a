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

// The kernel at the `squared` distances, which are overwritten. It allocates nothing.
void KernelInto(Output out, Output squared, const Amplitudes& amplitudes);

// Likewise for the smooth kernels' derivative by r, over r.
void SlopeInto(Output out, Output squared, const Amplitudes& amplitudes);

// The kernel and its derivatives at some distances r.
class Profile {
 public:
  Profile() = default;
  // For amplitudes that are 0 wherever those in `used` are.
  Profile(Matrix squared, const Amplitudes& used);

  // The result of differentiating by r and dividing by r, `order` times over. Orders 2 and 3 leave
  // out the two rough kernels.
  Matrix Derivative(const Amplitudes& amplitudes, int order) const;

 private:
  Matrix distances_;
  Matrix decays_;
  Matrix bells_;
};

}  // namespace lsgdr::predictor
