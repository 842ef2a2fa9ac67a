#include "effect/terms.h"

namespace lsgdr::effect {

Vector MeanOf(const Predictor& predictor, const Matrix& x) {
  Matrix means(x.rows(), predictor.outputs());
  predictor.Predict(ViewOf(x), ViewOf(means));
  return means.rightCols(1);
}

Matrix WithTreatment(const Matrix& x, const Vector& treatment) {
  Matrix both(x.rows(), x.cols() + 1);
  both << x, treatment;
  return both;
}

Vector Contrast(const Predictor& outcome, const Matrix& x, double low, double high) {
  const auto at = [&](double treatment) {
    return MeanOf(outcome, WithTreatment(x, Vector::Constant(x.rows(), treatment)));
  };
  return (at(high) - at(low)) / (high - low);
}

LinkEffect::LinkEffect(const Projection& search, const StoredLink& stored, const Matrix& x)
    : sensitivities(x.rows(), 2) {
  Matrix projections(x.rows(), search.dimension());
  search.Transform(ViewOf(x), ViewOf(projections));
  const Matrix z = stored.Locate(projections);
  Evaluation at;
  stored.link.Place(at, z);
  values = search.archive().Array("link.y_scale", 1, 1)(0) * at.latents.col(0);
  sensitivities << z.cwiseAbs2().rowwise().mean(), at.slopes.rowwise().squaredNorm();
}

}  // namespace lsgdr::effect
