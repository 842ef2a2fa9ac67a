#include "smooth/variances.h"

#include <algorithm>
#include <utility>

namespace lsgdr {
namespace {

// A factor that is switched off must stay near enough to come back.
constexpr double kLeastFactor = 1e-6;
constexpr double kMostFactor = 1e8;

}  // namespace

void PriorVariances::AddPartition(Indices levels, double freedom) {
  const Index count = levels.empty() ? 0 : 1 + *std::max_element(levels.begin(), levels.end());
  partitions_.push_back({std::move(levels), freedom, Vector::Ones(count)});
}

void PriorVariances::Retune(const Vector& coefficients, const Vector& freedoms, double reach) {
  for (auto& [levels, freedom, factors] : partitions_) {
    // The prior's pull on the logarithm of a factor is bounded on both sides.
    Vector squares = 2 * freedom / (1 + factors.array());
    Vector used = squares.cwiseProduct(factors);
    for (Index c = 0; c < values_.size(); ++c) {
      if (levels[c] == kNoLevel) continue;
      squares(levels[c]) += coefficients(c) * coefficients(c) / values_(c);
      used(levels[c]) += std::max(freedoms(c), 0.0);
    }
    const Vector before = factors;
    for (Index l = 0; l < factors.size(); ++l) {
      const double change = std::clamp(squares(l) / (used(l) + 1e-12), 1 / reach, reach);
      factors(l) = std::clamp(factors(l) * change, kLeastFactor, kMostFactor);
    }
    for (Index c = 0; c < values_.size(); ++c) {
      if (levels[c] != kNoLevel) values_(c) *= factors(levels[c]) / before(levels[c]);
    }
  }
}

}  // namespace lsgdr
