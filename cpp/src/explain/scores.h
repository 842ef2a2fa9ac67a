// What is explained, as a function of a model's features. Points are columns.
#pragma once

#include <memory>
#include <vector>

#include "linalg/dense.h"
#include "lsgdr/model.h"

namespace lsgdr::explain {

class Scores {
 public:
  static std::unique_ptr<const Scores> Of(const Model& model);
  virtual ~Scores() = default;

  // A row for each point, and a column for each output.
  virtual Matrix Values(const Operand& points) const = 0;
  virtual bool has_gradients() const { return false; }
  // For each output, with the shape of `points`.
  virtual std::vector<Matrix> Gradients(const Operand& /*points*/) const { return {}; }
};

}  // namespace lsgdr::explain
