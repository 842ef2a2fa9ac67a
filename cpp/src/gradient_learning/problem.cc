#include "gradient_learning/problem.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lsgdr::gradient_learning {

Problem::Problem(const Sample& sample, Matrix sample_points)
    : points(std::move(sample_points)), weights(sample.weights) {
  if (sample.classes == 0) {
    for (const auto column : sample.y.colwise()) responses.push_back({column});
  }
  for (Index code = sample.classes == 2 ? 1 : 0; code < sample.classes; ++code) {
    const Vector member = (sample.y.array() == static_cast<double>(code)).cast<double>();
    // A class may have no rows.
    const double share = std::clamp(member.dot(weights) / weights.sum(), 1e-12, 1 - 1e-12);
    responses.push_back({2 * member.array() - 1, true, std::log(share / (1 - share))});
  }
}

Problem Problem::Take(const Indices& taken) const {
  Problem part;
  part.points = TakeColumns(points, taken);
  part.weights = TakeRows(weights, taken);
  for (const Response& response : responses) {
    part.responses.push_back({TakeRows(response.y, taken), response.logistic, response.offset});
  }
  return part;
}

}  // namespace lsgdr::gradient_learning
