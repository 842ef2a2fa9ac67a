// The whole law of each numeric target given x: its mean, plus a scale times an error of some
// shape. Both are fitted to held-out errors.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "predictor/doubt.h"
#include "predictor/shape.h"

namespace lsgdr::predictor {

// For one target at one row, in the caller's units.
struct Conditional {
  double Quantile(double level) const;
  // About the mean.
  double Deviation() const;
  double LogDensity(double y) const;
  // For a mean that is unsure by this much more.
  void AddVariance(double variance);

  double mean;
  double scale;  // 0 for a constant target.
  double step;   // Between the values that the target takes, such as 1 for counts, or else 0.
  double least;  // No quantile is below this.
  bool whole;    // Whether the quantiles are whole numbers.
  ErrorLaw law;
};

class Distribution {
 public:
  // `mean` is that of the blend.
  static Archive Fit(const Problem& problem, const Blend& blend, const Trials& trials,
                     const Mean& mean);
  Distribution(const Archive& archive, const Mean& mean, Index inputs);

  using Visit = std::function<void(Index column, Index output, const Conditional&)>;
  // With the workspace and the limits of Mean::Write, which gave the `means`.
  void ForEach(ConstMatrixView x, ConstMatrixView means, double* workspace,
               const Visit& visit) const;
  // The scales that there would be with no doubt about the function, of the shape of `means`.
  Matrix NoiseScales(const Matrix& x, const Matrix& means) const;

 private:
  struct Target {
    Spread spread;
    Shape shape;
    double centre;  // These two standardise it.
    double unit;
    double step;
    double least;
    bool whole;
  };

  Covariates CovariatesAt(ConstMatrixView x, Index column) const;

  Doubt doubt_;
  Matrix directions_;  // One a column.
  Indices inputs_;
  std::vector<std::optional<Target>> targets_;  // Nothing for a constant one.
};

}  // namespace lsgdr::predictor
