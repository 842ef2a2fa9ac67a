#include "adaptive/problem.h"

#include <utility>

#include "linalg/symmetric.h"
#include "runtime/random.h"
#include "selection/folds.h"

namespace lsgdr::adaptive {

Problem::Problem(const Sample& sample, const AdaptiveOptions& options, Index searched,
                 Context& context)
    : Rows(sample),
      fences(sample.x, sample.weights),
      target(TargetTypeOf(schema())),
      options(options),
      searched(searched),
      context(context) {
  weights *= sample.effective_rows / weights.sum();
  set_aside = fences.Apply(x, weights);
  covariance = WeightedGram(x, weights) / rows();
  responses = target.Features(*this);
  Random random(options.seed, 1);
  centres = PickCentres(weights, options.centres, random);
}

Whitened::Whitened(const Problem& problem, const Indices& inputs) {
  const Matrix whitener = Whitener(TakeColumns(TakeRows(problem.covariance, inputs), inputs), 1e-9);
  map.setZero(problem.inputs(), whitener.cols());
  for (Index j = 0; j < whitener.rows(); ++j) map.row(inputs[j]) = whitener.row(j);
  x = Multiply(problem.x, map);
}

Matrix Whitened::Locate(const Problem& problem, const Matrix& directions) const {
  Matrix located = Multiply(map.transpose(), Multiply(problem.covariance, directions));
  // A direction that these inputs cannot express still needs a place.
  Random random(problem.options.seed, 2);
  for (auto column : located.colwise()) {
    const double nudge = 1e-9 * column.norm() + 1e-100;
    for (double& entry : column) entry += nudge * random.Normal();
  }
  return Orthonormalise(std::move(located));
}

}  // namespace lsgdr::adaptive
