#include "adaptive/surrogate.h"

#include <cmath>
#include <utility>

#include "runtime/random.h"
#include "statistics/importances.h"

namespace lsgdr::adaptive {

Surrogate::Surrogate(const Problem& problem, const Matrix& loadings, Index kernels)
    : plain_(problem), loadings_(loadings), points_(Multiply(problem.x, loadings)) {
  plain_.weights *= problem.misfit_effect;
  plain_.responses = Decorrelated(problem.covariates.Residuals(problem.target.Outcomes(problem)),
                                  plain_.weights, 1e-9);
  Random random(problem.options.seed, 5);
  plain_.centres = PickCentres(plain_.weights, kernels * problem.options.centres, random);
  for (const double width : {1.0, 0.6, 0.36}) {
    Smoother narrower(plain_, points_, width);
    if (smoother_ && narrower.score() >= smoother_->score()) break;
    smoother_ = std::make_unique<Smoother>(std::move(narrower));
  }
}

double Surrogate::error() const { return std::exp(smoother_->score() / plain_.rows()); }

Spectrum Surrogate::Slopes() const {
  const double variance = MeanSquare(Centred(plain_.y, plain_.weights), plain_.weights)(0);
  return Spectrum(smoother_->OuterProduct() *
                  (variance * error() / std::pow(smoother_->unit(), 2)));
}

Vector Surrogate::Importances(const std::vector<Indices>& inputs, Index pairs) const {
  const auto summarise = [&](const Shuffle& shuffle) {
    Matrix moved = TakeRows(points_, shuffle.rows);
    if (!shuffle.columns.empty())
      AddProduct(moved, shuffle.changes, TakeRows(loadings_, shuffle.columns));
    return smoother_->Values(moved);
  };
  return ShuffleImportances(plain_.x, plain_.weights, inputs, pairs, plain_.options.seed, summarise,
                            plain_.context);
}

}  // namespace lsgdr::adaptive
