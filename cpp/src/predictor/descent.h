// Finds the most probable kernel. Points are those of likelihood.h.
#pragma once

#include "predictor/likelihood.h"

namespace lsgdr::predictor {

// Beyond this, rounding swamps the noise. The Matern kernels on their own stop at the second.
inline constexpr double kMostLogVariance = 26;
inline constexpr double kMostMaternLogVariance = 20;

// Which kernels are mixed. kSmooth is the two that have second derivatives, and kAxial is the
// Gaussian one on Distance::kAxial.
enum class Kernels : char { kMatern, kGaussian, kSmooth, kAxial };

// A prior on the point. It draws the log scales to within about `spread` of each other, which keeps
// few rows from overfitting them. For smooth functions it has heavy tails, so that it gives way
// when there is no noise. For rough ones it must not: the kernel would then pass through wild
// values and take over the trend, and fail beyond the data.
class Prior {
 public:
  Prior(Index scales, Index coordinates, double spread, Kernels kernels);
  Prior For(Kernels kernels) const { return {scales_, coordinates_, spreads_(0), kernels}; }

  bool has_heavy_tails() const {
    return kernels_ == Kernels::kGaussian || kernels_ == Kernels::kSmooth;
  }
  const Vector& mean() const { return mean_; }
  double Value(const Vector& point) const;
  // Of the normal prior that has the same mean, and the same gradient at `point`.
  Matrix Precision(const Vector& point) const;

 private:
  // From the mean, or for the log scales from their own mean.
  Vector Departures(const Vector& point) const;

  Index scales_;
  Index coordinates_;
  Kernels kernels_;
  double tail_;  // Student's degrees of freedom, plus 1.
  Vector mean_;
  Vector spreads_;
};

struct Optimum {
  Vector point;
  double parameters = 0;  // Their effective number.
  double value = 0;       // Minus the logarithm of the posterior, up to a constant.
  bool settled = true;    // False if the search met its cap while it was still gaining much.
};

// Where to start for Kernels::kSmooth, from the best point for the Gaussian kernel.
Vector WithMatern(Vector point);

// Newton's method from `point`, with damping that grows when a step fails.
Optimum Descend(const Problem& problem, const std::vector<Batch>& batches, const Prior& prior,
                Vector point);

}  // namespace lsgdr::predictor
