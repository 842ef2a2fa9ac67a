#include "learning/gcv.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace lsgdr {

Gcv::Choice Gcv::Choose(const Vector& variances, const Vector& products, double total) const {
  Vector freedoms(penalties.size());
  Vector explained(penalties.size());
  for (Index l = 0; l < penalties.size(); ++l) {
    const Eigen::ArrayXd inverse = (variances.array() + penalties(l)).inverse();
    freedoms(l) = (variances.array() * inverse).sum();
    explained(l) = (products.array().square() * inverse * (1 + penalties(l) * inverse)).sum();
  }
  return Best(freedoms, explained / total);
}

Gcv::Choice Gcv::Best(const Vector& freedoms, const Vector& explained) const {
  Choice best{penalties(0), std::numeric_limits<double>::infinity()};
  for (Index l = 0; l < penalties.size(); ++l) {
    const double spare = 1 - (fixed_freedom + freedom_factor * freedoms(l)) / rows;
    if (l > 0 && spare < least_spare) break;
    const double error = std::max(1 - explained(l), 1e-6) / std::pow(std::max(spare, 0.01), 2);
    if (error < best.error) best = {penalties(l), error};
  }
  return best;
}

}  // namespace lsgdr
