#include "data/prior_scale.h"

#include <algorithm>
#include <cmath>

namespace lsgdr {

double PriorScale(const Vector& column, const Vector& weights) {
  // With fewer rows than this, an effect cannot be told from a slip in one of them.
  constexpr double kTelltaleRows = 3;
  // No other row can check the effect of a single one, so no evidence may bring it back.
  constexpr double kUncheckedScale = 1e7;
  // Boyer and Moore's vote finds a value that has most of the weight, if there is one.
  double usual = 0;
  double lead = 0;
  for (Index i = 0; i < column.size(); ++i) {
    lead += column(i) == usual ? weights(i) : -weights(i);
    if (lead < 0) usual = column(i), lead = -lead;
  }
  if (!((column.array() == usual).select(weights, 0).sum() > weights.sum() / 2)) return 1;
  // The rows that hold the variance: for an indicator, those that it marks.
  const Eigen::ArrayXd squares =
      ((column.array() - usual) / ((column.array() - usual).abs().maxCoeff() + 1e-300)).square();
  const double rest = std::pow(weights.dot(squares.matrix()), 2) /
                      (weights.dot(squares.square().matrix()) * weights.sum() + 1e-300);
  if (!(rest > 0)) return 1;
  const double rows = rest * weights.sum() * weights.sum() / weights.squaredNorm();
  if (rows < 1.5) return kUncheckedScale;
  return (1 + (1 - 2 * rest) * std::pow(kTelltaleRows / rows, 2)) * 0.5 /
         std::sqrt(rest * (1 - rest));
}

}  // namespace lsgdr
