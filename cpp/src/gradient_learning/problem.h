// The rows that are learned from.
#pragma once

#include <vector>

#include "data/sample.h"
#include "gradient_learning/objective.h"

namespace lsgdr::gradient_learning {

struct Problem {
  // The responses are y's varying columns, class 1 against class 0, or each class against the rest.
  Problem(const Sample& sample, Matrix sample_points);

  // These rows, in this order. The offsets stay those of all rows.
  Problem Take(const Indices& taken) const;

  Index rows() const { return weights.size(); }

  Matrix points;
  Vector weights;
  std::vector<Response> responses;

 private:
  Problem() = default;
};

}  // namespace lsgdr::gradient_learning
