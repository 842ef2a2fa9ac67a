// The latents are the location of y and the log of its scale.
#include <algorithm>
#include <cmath>

#include "adaptive/law.h"
#include "adaptive/noise.h"
#include "adaptive/responses.h"

namespace lsgdr::adaptive {
namespace {

constexpr double kMostLogScale = 12;
// With more of the rows at one value, y has no density to speak of.
constexpr double kMostTies = 0.25;

double Charge(const Noise& noise) { return Knob("CHARGE", 6) * static_cast<double>(noise.means.size() - 1); }

Array InverseScales(const Input& latents) {
  Matrix inverses = latents.col(1).cwiseMax(-kMostLogScale).cwiseMin(kMostLogScale);
  ExpInPlace(inverses, -1);
  return inverses.col(0);
}

class LocationScale : public Law {
 public:
  LocationScale(const Levels& levels, const Vector& y, const Vector& weights, double ties)
      : centre_(levels.Quantile(0.5)), spread_(levels.Spread()), grain_(ties * ties / 2) {
    const Matrix zeros = Matrix::Zero(y.size(), 2);
    const Residuals alone = ResidualsOf({y, weights, zeros, zeros}, Array::Ones(y.size()));
    Noise single;
    baseline_ = 2 * single.Refit(alone, weights, 5);
    Noise mixture = single.Split(alone, weights, 6);
    baseline_ = std::min(baseline_, 2 * mixture.Refit(alone, weights, 40) + Charge(mixture) / 2);
    // Broad at first, so that the tails of y are fitted rather than taken for outliers.
    noise_.variances(0) = 4 * (alone.values.square().min(100) * weights.array()).sum() / weights.sum();
    information_ << 1 / noise_.variances(0), 2;
  }

  explicit LocationScale(const Archive& archive)
      : centre_(archive.Number("centre")),
        spread_(archive.Number("spread")),
        grain_(archive.Number("grain")) {
    const Matrix& noise = archive.Array("noise", Archive::kAny, 3);
    noise_ = {noise.col(0), noise.col(1), noise.col(2)};
  }

  Archive ToArchive() const override {
    Archive archive;
    archive.SetNumber("centre", centre_);
    archive.SetNumber("spread", spread_);
    archive.SetNumber("grain", grain_);
    archive.Sum("noise", noise_.means.size(), 3) << noise_.chances, noise_.means, noise_.variances;
    return archive;
  }

  Index latents() const override { return 2; }
  bool Heeds(Index latent) const override { return latent == 0; }
  double Offset() const override { return Charge(noise_) - baseline_; }

  double Loss(const Observed& rows, Output scores) const override {
    const Array inverses = InverseScales(rows.latents);
    const Array densities = Score(ResidualsOf(rows, inverses), scores);
    scores.col(0).array() *= inverses;
    scores.col(1) = (rows.latents.col(1).array().abs() < kMostLogScale).select(scores.col(1), 0);
    return -((densities * inverses).log() * rows.weights.array()).sum();
  }

  Matrix Curvatures(const Input& latents) const override {
    Matrix curvatures(latents.rows(), 2);
    curvatures.col(0) = information_(0) * InverseScales(latents).square();
    curvatures.col(1).setConstant(information_(1));
    return curvatures;
  }

  Matrix Inform(const Input& latents, const Matrix& changes) const override {
    return changes.cwiseProduct(Curvatures(latents).replicate(1, changes.cols() / 2));
  }

  Pointer Adapted(const Observed& rows, bool settled) const override {
    auto next = std::make_shared<LocationScale>(*this);
    const Residuals residuals = ResidualsOf(rows, InverseScales(rows.latents));
    const double loss = next->noise_.Refit(residuals, rows.weights, noise_.means.size() > 1 ? 8 : 3);
    if (settled && noise_.means.size() == 1) {
      Noise mixture = next->noise_.Split(residuals, rows.weights, Knob("COMPS", 4));
      if (2 * mixture.Refit(residuals, rows.weights, 15) + Charge(mixture) < 2 * loss) next->noise_ = mixture;
    }
    Matrix scores(rows.y.size(), 2);
    next->Score(residuals, scores);
    const auto mean_square = [&](Index latent) { return scores.col(latent).cwiseAbs2().dot(rows.weights) / rows.weights.sum(); };
    next->information_ << std::max(mean_square(0), 1 / next->noise_.Variance()), std::max(mean_square(1), 1.5);
    return next;
  }

 private:
  Residuals ResidualsOf(const Observed& rows, const Array& inverses) const {
    const Array y = ((rows.y.array() - centre_) * (1 / spread_)).max(-1e9).min(1e9);
    return {(y - rows.latents.col(0).array()) * inverses,
            (rows.doubts.col(0).array() + grain_) * inverses.square(),
            (3.141592653589793 * (1 + y.square()) * inverses).inverse()};
  }

  // The scores for a unit scale. Returns the densities.
  Array Score(const Residuals& residuals, Output scores) const {
    Matrix shares;
    Array densities = noise_.Densities(residuals, shares);
    scores.setZero();
    for (Index c = 0; c < shares.cols(); ++c) {
      const double precision = 1 / noise_.variances(c);
      const auto pull = (residuals.values - noise_.means(c)) * precision;
      scores.col(0).array() += shares.col(c).array() * pull;
      scores.col(1).array() +=
          shares.col(c).array() * (pull * residuals.values + residuals.doubts * precision - 1);
    }
    return densities;
  }

  double centre_;
  double spread_;
  double grain_;  // The variance of the rounding that ties in y imply.
  double baseline_ = 0;
  Noise noise_;
  Eigen::Array2d information_ = Eigen::Array2d::Ones();  // About the latents, at unit scale.
};

}  // namespace

Law::Pointer MakeLocationScale(const Vector& y, const Vector& weights) {
  const double ties = Levels(y, Vector::Ones(y.size())).shares.maxCoeff();
  if (ties > kMostTies) return nullptr;
  return std::make_shared<LocationScale>(Levels(y, weights), y, weights, ties);
}

Law::Pointer ReadLocationScale(const Archive& archive) {
  return std::make_shared<LocationScale>(archive);
}

}  // namespace lsgdr::adaptive
