// y = latent + normal noise of one size: the law whose fit is a mean, whatever y's shape.
#include <algorithm>
#include <cmath>

#include "target/target_type.h"

namespace lsgdr {
namespace {

// As a share of the variance of y, which is standardised.
constexpr double kLeastNoise = 1e-8;

class Gaussian : public Law {
 public:
  std::string name() const override { return "gaussian"; }
  Index latents() const override { return 1; }
  bool AveragesOver(Index /*latent*/) const override { return true; }
  double ScoreOffset() const override { return 0; }
  Archive ToArchive() const override { return {}; }

  double Loss(const Observed& rows, Output scores) const override {
    scores = (rows.y - rows.latents) / variance_;
    return (Squares(rows) / variance_ + rows.weights.sum() * std::log(variance_)) / 2;
  }
  Matrix Curvatures(const Input& latents) const override {
    return Vector::Constant(latents.rows(), 1 / variance_);
  }
  Matrix FisherProduct(const Input& /*latents*/, const Matrix& changes) const override {
    return changes / variance_;
  }
  Pointer Refitted(const Observed& rows, bool /*settled*/) const override {
    auto next = std::make_shared<Gaussian>();
    next->variance_ = std::max(Squares(rows) / rows.weights.sum(), kLeastNoise);
    return next;
  }

 private:
  static double Squares(const Observed& rows) {
    return ((rows.y - rows.latents.col(0)).cwiseAbs2() + rows.latent_variances.col(0))
        .dot(rows.weights);
  }

  double variance_ = 1;
};

}  // namespace

Law::Pointer MakeGaussian() { return std::make_shared<Gaussian>(); }

}  // namespace lsgdr
