#include "smooth/regression.h"

#include <algorithm>
#include <utility>

#include "learning/lbfgs.h"
#include "linalg/interrupt.h"
#include "statistics/weighted.h"

namespace lsgdr {
namespace {

constexpr double kConstantVariance = 1e3;
// The penalties change after each descent, so it need not go far.
constexpr int kDescentSteps = 4;
constexpr int kSpareDescentSteps = 8;
constexpr double kDescentTolerance = 0.02;

}  // namespace

PenalisedRegression::PenalisedRegression(const Indices& sizes, const Matrix& variances,
                                         double freedom)
    : grams_(variances.cols()), error_grams_(variances.cols()), roots_(variances.cols()) {
  Indices groups{PriorVariances::kNoLevel};
  for (std::size_t g = 0; g < sizes.size(); ++g)
    groups.insert(groups.end(), sizes[g], static_cast<Index>(g));
  coefficients.setZero(static_cast<Index>(groups.size()), variances.cols());
  for (const auto guesses : variances.colwise()) {
    Vector base = Vector::Constant(coefficients.rows(), kConstantVariance);
    for (Index c = 1; c < base.size(); ++c) base(c) = guesses(groups[c]);
    variances_.emplace_back(std::move(base)).AddPartition(groups, freedom);
  }
}

void PenalisedRegression::Factor(Index latent) {
  const Matrix& gram = grams_[latent];
  roots_[latent] = {gram, variances_[latent].values().array().inverse() + 1e-12 * gram.trace()};
}

void PenalisedRegression::Measure(const Matrix& features, const Matrix& curvatures,
                                  const Matrix& errors) {
  for (Index m = 0; m < coefficients.cols(); ++m) {
    Interruptible::Check();
    error_grams_[m].setZero(features.cols(), features.cols());
    if (errors.size() > 0) error_grams_[m] = WeightedGram(errors, curvatures.col(m));
    grams_[m] = WeightedGram(features, curvatures.col(m)) + error_grams_[m];
    Factor(m);
  }
}

Vector PenalisedRegression::Freedoms(Index latent) const {
  return roots_[latent].Freedoms(variances_[latent].values().cwiseInverse());
}

void PenalisedRegression::Retune() {
  for (Index m = 0; m < coefficients.cols(); ++m) {
    variances_[m].Retune(coefficients.col(m), Freedoms(m));
    Factor(m);
  }
}

void PenalisedRegression::Imitate(const Matrix& features, const Matrix& curvatures,
                                  const Matrix& latents) {
  Measure(features, curvatures);
  const Matrix products = Multiply(features.transpose(), curvatures.cwiseProduct(latents));
  for (Index m = 0; m < coefficients.cols(); ++m)
    coefficients.col(m) = roots_[m].Solve(products.col(m));
}

void PenalisedRegression::Descend(const Matrix& features, const LatentLoss& loss) {
  const Index size = coefficients.rows();
  Vector penalties(coefficients.size());
  for (Index m = 0; m < coefficients.cols(); ++m)
    penalties.segment(m * size, size) = variances_[m].values().cwiseInverse();
  Matrix scores;
  Lbfgs lbfgs{{}, {}, [] {}, kDescentSteps, kDescentTolerance, kSpareDescentSteps};
  lbfgs.evaluate = [&](const Vector& point) {
    Interruptible::Check();
    const double value =
        loss(Multiply(features, Matrix::Map(point.data(), size, coefficients.cols())), scores);
    Vector shrink = penalties.cwiseProduct(point);
    for (Index m = 0; m < coefficients.cols(); ++m)
      AddProduct(shrink.segment(m * size, size), error_grams_[m], point.segment(m * size, size));
    const Matrix pull = Multiply(features.transpose(), scores);
    return ValueAndGradient{value + shrink.dot(point) / 2,
                            shrink - Vector::Map(pull.data(), pull.size())};
  };
  lbfgs.precondition = [&](const Vector& gradient) {
    Vector solved(gradient.size());
    for (Index m = 0; m < coefficients.cols(); ++m)
      solved.segment(m * size, size) = roots_[m].Solve(gradient.segment(m * size, size));
    return solved;
  };
  auto point = Vector::Map(coefficients.data(), coefficients.size());
  point = Minimise(lbfgs, point, lbfgs.evaluate(point)).point;
}

}  // namespace lsgdr
