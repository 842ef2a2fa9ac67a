#include "learning/gcv.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace lsgdr {

Gcv::Choice Gcv::Choose(const Vector& variances, const Vector& products, double total) const {
  Choice best{penalties(0), std::numeric_limits<double>::infinity()};
  for (const double penalty : penalties) {
    const Eigen::ArrayXd inverse = (variances.array() + penalty).inverse();
    const double spare =
        1 - (fixed_freedom + freedom_factor * (variances.array() * inverse).sum()) / rows;
    if (penalty < penalties(0) && spare < least_spare) break;
    const double explained = (products.array().square() * inverse * (1 + penalty * inverse)).sum();
    const double error = std::max(1 - explained / total, 1e-6) / std::pow(std::max(spare, 0.01), 2);
    if (error < best.error) best = {penalty, error};
  }
  return best;
}

}  // namespace lsgdr
