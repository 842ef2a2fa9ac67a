// A numeric target on its own: the scale that its laws see it on, and how well it can be described
// without x.
#pragma once

#include <optional>

#include "archive/archive.h"
#include "learning/mixture.h"
#include "learning/warp.h"

namespace lsgdr {

class Marginal {
 public:
  // Empty if y has too many ties to have a density.
  static std::optional<Marginal> Plain(const Vector& y, const Vector& weights);
  // On a logarithm-like scale. Empty unless that makes y much nearer to normal.
  static std::optional<Marginal> Bent(const Vector& y, const Vector& weights);

  // Takes the better of the two descriptions of y, so that gains over them can be compared.
  void ShareBaseline(Marginal& other);

  explicit Marginal(const Archive& archive);
  Archive ToArchive() const;

  bool is_warped() const { return warp_(kRate) != 0; }
  // With median 0 and a spread of 1.
  Array Scaled(const Eigen::Ref<const Vector>& y) const;
  // The mean and the standard deviation of y, given those of its scaled values.
  Matrix Unscaled(const Array& means, const Array& deviations) const;
  // The density of an outlier at scaled values.
  static Array Outliers(const Array& scaled);
  // The variance of the rounding that ties imply.
  double rounding_variance() const { return rounding_variance_; }
  // Twice the loss of the scaled values without x.
  double baseline() const { return baseline_; }

 private:
  Marginal(const Vector& y, const Vector& weights, const Warp& warp);

  Warp warp_;
  double rounding_variance_ = 0;
  double baseline_ = 0;
  double stretch_ = 0;  // Twice the summed log of the derivative of Scaled.
};

// exp(-log scale), within limits that keep its square in range.
Array InverseScales(const Eigen::Ref<const Vector>& log_scales);
inline constexpr double kMostLogScale = 12;

}  // namespace lsgdr
