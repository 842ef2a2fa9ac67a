// The kernel: a mixture of the Matern kernels of orders 1/2, 3/2 and 5/2, which share one
// exponential, so that the data chooses how smooth the fit is.
#pragma once

#include "linalg/dense.h"

namespace lsgdr::predictor {

// Added to squared distances. The kernel stays positive definite, and rounding near zero is no
// longer magnified by the root.
inline constexpr double kSoftening = 1e-6;
// With more coordinates than this, a kernel of long reach stands in for the linear term.
inline constexpr Index kMostSlopes = 512;

inline Index SlopeCount(Index coordinates) { return coordinates <= kMostSlopes ? coordinates : 0; }

// Squared distances become softened distances r, and `decays` receives exp(-r).
// NOLINTNEXTLINE(performance-unnecessary-value-param): an Output is a view to write through.
inline void ToDistances(Output squared, Output decays) {
  squared = (squared.array().max(0.0).min(300.0 * 300.0) + kSoftening).sqrt();
  ExpInto(decays, squared, -1);
}

// The kernel is this times exp(-r).
template <typename Distances>
auto MaternFactor(const Eigen::Vector3d& amplitudes, const Distances& r) {
  return amplitudes.sum() + r * (amplitudes(1) + amplitudes(2) + r * (amplitudes(2) / 3));
}

}  // namespace lsgdr::predictor
