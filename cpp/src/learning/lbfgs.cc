#include "learning/lbfgs.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace lsgdr {
namespace {

struct Secant {
  Vector step;
  Vector change;  // Of the gradient.
  double product;
};

Vector Direction(const Lbfgs& lbfgs, const std::vector<Secant>& secants, Vector gradient) {
  std::vector<double> parts(secants.size());
  for (auto i = secants.size(); i-- > 0;) {
    parts[i] = secants[i].step.dot(gradient) / secants[i].product;
    gradient -= parts[i] * secants[i].change;
  }
  Vector direction = lbfgs.precondition(gradient);
  for (std::size_t i = 0; i < secants.size(); ++i) {
    direction +=
        (parts[i] - secants[i].change.dot(direction) / secants[i].product) * secants[i].step;
  }
  return -direction;
}

}  // namespace

Minimum Minimise(const Lbfgs& lbfgs, Vector point, ValueAndGradient slope) {
  std::vector<Secant> secants;
  Vector step = Direction(lbfgs, secants, slope.gradient);
  int overshoots = 0;
  for (int evaluation = 0;
       evaluation < lbfgs.most_evaluations + std::min(overshoots, lbfgs.spare_evaluations);
       ++evaluation) {
    const double promise = -step.dot(slope.gradient);
    if (!(promise > 2 * lbfgs.tolerance)) break;
    ValueAndGradient next = lbfgs.evaluate(point + step);
    const double gain = slope.value - next.value;
    if (!(gain > 1e-4 * promise) || !next.gradient.allFinite()) {
      // To the lowest point of the parabola through what is known.
      const double share = promise / (2 * (promise - gain));
      step *= share > 0.1 ? std::min(share, 0.5) : 0.1;
      ++overshoots;
      continue;
    }
    lbfgs.accept();
    point += step;
    Vector change = next.gradient - slope.gradient;
    const double product = step.dot(change);
    if (product > 0.05 * promise) secants.push_back({step, std::move(change), product});
    slope = std::move(next);
    step = Direction(lbfgs, secants, slope.gradient);
  }
  return {std::move(point), -step.dot(slope.gradient) / 2};
}

}  // namespace lsgdr
