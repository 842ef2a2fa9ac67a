// The law of a count or an amount given its rate and exposure.
#pragma once

#include "archive/archive.h"
#include "lsgdr/predictor.h"
#include "predictor/problem.h"

namespace lsgdr::predictor {

// Nothing here allocates.
struct CountConditional {
  double Quantile(double level) const;
  double Deviation() const;
  // For a count, and for an amount of zero, that of a probability.
  double LogDensity(double y) const;

  double rate;
  double exposure;
  // The variance is mean + dispersion mean^2 for a count, and exposure dispersion rate^power for an
  // amount.
  double dispersion;
  double power;  // 0 for a count.

 private:
  double Below(double y) const;
};

class CountDistribution {
 public:
  // From the checked rows' held-out rates. With kAuto, the evidence chooses the family.
  static Archive Fit(const Problem& problem, const Vector& rates, TargetFamily family);
  explicit CountDistribution(const Archive& archive);

  TargetFamily family() const {
    if (power_ > 0) return TargetFamily::kTweedie;
    return dispersion_ > 0 ? TargetFamily::kNegativeBinomial : TargetFamily::kPoisson;
  }
  // The rate itself is unsure by `variance`.
  CountConditional At(double rate, double exposure, double variance) const;

 private:
  double dispersion_;
  double power_;
};

}  // namespace lsgdr::predictor
