// A numeric target on its own: the scale that its laws see it on, and how well it can be described
// without x.
#pragma once

#include <optional>

#include "adaptive/noise.h"
#include "model/archive.h"

namespace lsgdr::adaptive {

class Margin {
 public:
  // Empty if y has too many ties to have a density.
  static std::optional<Margin> Plain(const Vector& y, const Vector& weights);
  // On a logarithm-like scale. Empty unless that makes y much nearer to normal.
  static std::optional<Margin> Warped(const Vector& y, const Vector& weights);

  // Takes the better of the two descriptions of y, so that gains over them can be compared.
  void ShareBaseline(Margin& other);

  explicit Margin(const Archive& archive);
  Archive ToArchive() const;

  // With median 0 and a spread of 1.
  Array Scaled(const Eigen::Ref<const Vector>& y) const;
  // The density of an outlier at scaled values.
  static Array Outliers(const Array& scaled);
  // The variance of the rounding that ties imply.
  double grain() const { return grain_; }
  // Twice the loss of the scaled values without x.
  double baseline() const { return baseline_; }

 private:
  struct Warp {
    Array Apply(const Array& y) const;

    double origin = 0;
    double unit = 0;  // Of asinh((y - origin) / unit). 0 leaves y as it is.
  };

  Margin(const Vector& y, const Vector& weights, Warp warp);

  Warp warp_;
  double centre_ = 0;
  double spread_ = 1;
  double grain_ = 0;
  double baseline_ = 0;
  double stretch_ = 0;  // Twice the summed log of the derivative of Scaled.
};

// exp(-log scale), within limits that keep its square in range.
Array InverseScales(const Eigen::Ref<const Vector>& log_scales);
inline constexpr double kMostLogScale = 12;

}  // namespace lsgdr::adaptive
