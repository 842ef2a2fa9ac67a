// The random walk over the sites, as a sparse symmetric matrix with the same eigenvalues.
#pragma once

#include <vector>

#include "neighbours/neighbours.h"

namespace lsgdr::diffusion {

class Graph {
 public:
  // Two sites are joined if either is among the other's neighbours. `weights` are the sites'.
  Graph(const Neighbours& near, const Matrix& affinities, const Vector& weights);

  Index size() const { return arrivals_.size(); }
  // The chance of a step to a site is in proportion to the affinity times this: its weight over the
  // density there.
  const Vector& arrivals() const { return arrivals_; }
  // The unit eigenvector of eigenvalue 1. Dividing the others by it gives the walk's own.
  const Vector& stationary() const { return stationary_; }

  // out = scale (vectors G - shift vectors) - out, for vectors as rows: one step of a three-term
  // recurrence.
  void Step(const Matrix& vectors, double scale, double shift, Matrix& out, Context& context) const;

 private:
  Vector Times(const Vector& values) const;

  Indices starts_;
  Indices columns_;
  std::vector<double> values_;
  Vector arrivals_;
  Vector stationary_;
};

}  // namespace lsgdr::diffusion
