#include "gradient_learning/solver.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "gradient_learning/preconditioner.h"

namespace lsgdr::gradient_learning {
namespace {

using Point = Objective::Point;

constexpr Index kMostSteps = 100;
constexpr Index kMostIterations = 3000;
constexpr int kMostHalvings = 30;

double Inner(const Matrix& a, const Matrix& b) { return a.cwiseProduct(b).sum(); }

// Newton's step. The residual's size is taken through the preconditioner, where it estimates what
// the objective can still fall by.
class NewtonSystem {
 public:
  NewtonSystem(const Objective& objective, const Point& point, const Preconditioner& preconditioner)
      : objective_(objective),
        point_(point),
        preconditioner_(preconditioner),
        residual_(-point.gradient),
        direction_(preconditioner_.Solve(residual_)),
        size_(Inner(residual_, direction_)) {}

  double size() const { return size_; }

  Matrix Solve(double goal, Index& iterations) {
    Matrix step = objective_.design().ZeroUnknown();
    for (; size_ > goal && iterations < kMostIterations; ++iterations) {
      const Matrix image = objective_.HessianTimes(point_, direction_);
      const double bend = Inner(direction_, image);
      if (!(bend > 0)) break;  // Only rounding is left.
      step += size_ / bend * direction_;
      residual_ -= size_ / bend * image;
      const Matrix solved = preconditioner_.Solve(residual_);
      const double earlier = std::exchange(size_, Inner(residual_, solved));
      direction_ = solved + size_ / earlier * direction_;
    }
    return step;
  }

 private:
  const Objective& objective_;
  const Point& point_;
  const Preconditioner& preconditioner_;
  Matrix residual_;
  Matrix direction_;
  double size_;
};

// Halves the step until the objective falls enough. False if it never does.
bool Advance(const Objective& objective, Matrix step, Point& point) {
  for (int halving = 0; halving < kMostHalvings; ++halving, step /= 2) {
    Point trial = objective.At(point.unknown + step);
    if (trial.value <= point.value * (1 + 1e-14) + 2e-4 * Inner(point.gradient, step)) {
      point = std::move(trial);
      return true;
    }
  }
  return false;
}

}  // namespace

Solution Minimise(const Objective& objective, Matrix start, double tolerance) {
  Solution solution;
  Point point = objective.At(std::move(start));
  Preconditioner preconditioner(objective, point);
  double preconditioned_value = point.value;
  for (Index steps = 0; steps < kMostSteps && solution.iterations < kMostIterations; ++steps) {
    // The curvature changes little once the objective has nearly stopped falling.
    if (point.value < 0.85 * preconditioned_value) {
      preconditioner = Preconditioner(objective, point);
      preconditioned_value = point.value;
    }
    NewtonSystem system(objective, point, preconditioner);
    const double goal = tolerance * tolerance * point.value;
    if (objective.quadratic() || system.size() <= goal) {
      point.unknown += system.Solve(goal, solution.iterations);
      solution.converged = system.size() <= goal;
      break;
    }
    // Far from the least value, a rough step does as well as an exact one.
    const double share = std::min(0.03, std::sqrt(system.size() / point.value));
    Matrix step = system.Solve(std::max(share * system.size(), goal / 4), solution.iterations);
    if (!Advance(objective, std::move(step), point)) break;
  }
  solution.unknown = std::move(point.unknown);
  return solution;
}

}  // namespace lsgdr::gradient_learning
