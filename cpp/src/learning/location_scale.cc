// The latents are the location of y and the log of its scale.
#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/kernels.h"
#include "learning/law.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

// By Jarque and Bera's statistic, at a level far below what a mixture must gain.
bool LooksGaussian(const Array& values, const Vector& weights) {
  constexpr double kMostStatistic = 5;
  const double rows = weights.sum();
  const Array centred = values - values.matrix().dot(weights) / rows;
  const Array terms = centred.square() * weights.array() / rows;
  const double variance = terms.sum();
  const double skewness = (terms * centred).sum() / std::pow(variance, 1.5);
  const double excess = (terms * centred.square()).sum() / (variance * variance) - 3;
  return rows * (skewness * skewness / 6 + excess * excess / 24) < kMostStatistic;
}

class LocationScale : public Law {
 public:
  LocationScale(const Marginal& marginal, const Vector& y, const Vector& weights)
      : marginal_(marginal) {
    // Broad at first, so that the tails of y are fitted rather than taken for outliers.
    noise_.variances(0) =
        4 * (marginal.Scaled(y).square().min(100.0) * weights.array()).sum() / weights.sum();
    information_ << 1 / noise_.variances(0), 2;
  }

  explicit LocationScale(const Archive& archive) : marginal_(archive) {
    const Matrix& noise = archive.Array("noise", Archive::kAny, 3);
    Require<FormatError>(noise.rows() >= 1 && noise.rows() <= kernels::kMostGaussians,
                         "The model's noise has ", noise.rows(), " Gaussians.");
    noise_ = {noise.col(0), noise.col(1), noise.col(2)};
  }

  Archive ToArchive() const override {
    Archive archive = marginal_.ToArchive();
    archive.Sum("noise", noise_.means.size(), 3) << noise_.chances, noise_.means, noise_.variances;
    return archive;
  }

  std::string name() const override {
    return marginal_.is_warped() ? "warped location-scale" : "location-scale";
  }
  Index latents() const override { return 2; }
  bool AveragesOver(Index latent) const override { return latent == 0; }
  double ScoreOffset() const override { return noise_.Charge() - marginal_.baseline(); }

  double Loss(const Observed& rows, Output scores) const override {
    const Array inverses = InverseScales(rows.latents.col(1));
    const double loss = noise_.Loss(ResidualsOf(rows, inverses), rows.weights, scores);
    scores.col(0).array() *= inverses;
    scores.col(1) = (rows.latents.col(1).array().abs() < kMostLogScale).select(scores.col(1), 0);
    return loss +
           rows.latents.col(1).cwiseMax(-kMostLogScale).cwiseMin(kMostLogScale).dot(rows.weights);
  }

  Matrix Curvatures(const Input& latents) const override {
    Matrix curvatures(latents.rows(), 2);
    curvatures.col(0) = information_(0) * InverseScales(latents.col(1)).square();
    curvatures.col(1).setConstant(information_(1));
    return curvatures;
  }

  Matrix FisherProduct(const Input& latents, const Matrix& changes) const override {
    const Matrix curvatures = Curvatures(latents);
    Matrix informed(changes.rows(), changes.cols());
    for (Index c = 0; c < changes.cols(); ++c)
      informed.col(c) = changes.col(c).cwiseProduct(curvatures.col(c % 2));
    return informed;
  }

  Matrix Summaries(const Input& latents) const override {
    const Array scales = InverseScales(latents.col(1)).inverse();
    return marginal_.Unscaled(latents.col(0).array() + noise_.Mean() * scales,
                              std::sqrt(noise_.Variance()) * scales);
  }

  Pointer Refitted(const Observed& rows, bool settled) const override {
    auto next = std::make_shared<LocationScale>(*this);
    const Residuals residuals = ResidualsOf(rows, InverseScales(rows.latents.col(1)));
    Matrix scores;
    const double loss =
        next->noise_.Refit(residuals, rows.weights, noise_.means.size() > 1 ? 8 : 3, scores);
    if (settled && noise_.means.size() == 1 && !LooksGaussian(residuals.values, rows.weights)) {
      Mixture mixture = next->noise_.Split(residuals, rows.weights, 4);
      Matrix others;
      if (2 * mixture.Refit(residuals, rows.weights, 15, others) + mixture.Charge() < 2 * loss) {
        next->noise_ = std::move(mixture);
        scores = std::move(others);
      }
    }
    const auto mean_square = [&](Index latent) {
      return scores.col(latent).cwiseAbs2().dot(rows.weights) / rows.weights.sum();
    };
    next->information_ << std::max(mean_square(0), 1 / next->noise_.Variance()),
        std::max(mean_square(1), 1.5);
    return next;
  }

 private:
  Residuals ResidualsOf(const Observed& rows, const Array& inverses) const {
    const Array y = marginal_.Scaled(rows.y);
    return {
        (y - rows.latents.col(0).array()) * inverses,
        (rows.latent_variances.col(0).array() + marginal_.rounding_variance()) * inverses.square(),
        Marginal::Outliers(y) / inverses};
  }

  Marginal marginal_;
  Mixture noise_;
  Eigen::Array2d information_ = Eigen::Array2d::Ones();  // About the latents, at unit scale.
};

}  // namespace

Law::Pointer MakeLocationScale(const Marginal& marginal, const Vector& y, const Vector& weights) {
  return std::make_shared<LocationScale>(marginal, y, weights);
}

Law::Pointer ReadLocationScale(const Archive& archive) {
  return std::make_shared<LocationScale>(archive);
}

}  // namespace lsgdr
