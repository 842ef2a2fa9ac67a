// The effect of a treatment, and the few directions along which it varies. The data has one outcome
// as y, numbers or two classes, and the extra `treatment`. It may have `propensity` and `group`.
//
// A treatment with two values is two arms, and the effect is the mean of y under the higher less
// that under the lower. Any other is a dose, and the effect is the slope of y for one unit of it.
// Either is causal only if x holds all that sways both the treatment and y.
#pragma once

#include <cstdint>
#include <memory>

#include "lsgdr/data.h"
#include "lsgdr/predictor.h"

namespace lsgdr {

struct EffectOptions {
  Index components = kAuto;
  // The effect follows the directions, or a model of y on all inputs and the treatment, or blends
  // both by their held-out loss.
  Metric metric = Metric::kAuto;
  // Longer data is fitted on a random sample of this size.
  Index sample_rows = 100000;
  std::uint64_t seed = 0;
  ConstMatrixView inputs = {};  // As in AdaptiveOptions.
};

struct EffectSummary {
  // The doubly robust mean of the effect over the rows that have overlap.
  double average = 0;
  double standard_error = 0;
  double p_value = 1;                // That the average is zero.
  double heterogeneity_p_value = 1;  // That the effect is the same for all rows.
  // The share of the rows whose treatment, given x, could well have been another.
  double overlap = 1;
  double reduced_share = 1;  // The directions' part in the blend, from 0 to 1.
  ConstMatrixView arms;      // One column: the lower value and the higher. Empty for a dose.
};

// It also converts to AdaptiveModel, whose evidence is then that for the effect's directions. The
// methods run on the calling thread, and throw InvalidArgument if x holds NaN or infinity.
class LSGDR_EXPORT EffectModel : public Projection {
 public:
  explicit EffectModel(const Model& model);

  const EffectSummary& summary() const;
  // The two ends of the average's confidence interval: 1 x 2.
  void AverageInterval(double coverage, MatrixView out) const;

  // The mean effect among rows like each of x: x.rows() x 1. With no direction it is the average.
  void Effect(const Table& x, MatrixView out) const;
  // Its two ends, x.rows() x 2. The coverage holds on average over rows like those of the fit.
  void EffectInterval(const Table& x, double coverage, MatrixView out) const;
  // x.rows() x 1: 1 for a row like those that have overlap. At 0 the effect is an extrapolation.
  void HasOverlap(const Table& x, MatrixView out) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

LSGDR_EXPORT EffectModel Fit(const Data& data, const EffectOptions& options,
                             const Execution& execution = {});

}  // namespace lsgdr
