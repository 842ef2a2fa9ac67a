#include "target/effects.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "runtime/require.h"
#include "statistics/weighted.h"

namespace lsgdr {
namespace {

// Of the standardised y. It keeps an exact fit from dividing by zero.
constexpr double kLeastEffectNoise = 1e-8;

// The least-squares effect, if it is the same for all rows.
double CommonEffect(const Rows& rows) {
  const Vector treatment = rows.extras.at("treatment");
  const Vector weighted = rows.weights.cwiseProduct(treatment);
  return weighted.dot(rows.y.col(0)) / (weighted.dot(treatment) + 1e-300);
}

// Their mean at x has the sign of the effect there, less the common one.
Matrix EffectScores(const Rows& rows, double common) {
  const Matrix& treatment = rows.extras.at("treatment");
  return treatment.cwiseProduct(rows.y - common * treatment);
}

// The noise is Gaussian, since any other law would fit something other than a difference of means.
class EffectLaw : public Law {
 public:
  explicit EffectLaw(const Rows& rows) {
    const Vector treatment = rows.extras.at("treatment");
    const Vector squares = (rows.y.col(0) - CommonEffect(rows) * treatment).cwiseAbs2();
    const Vector leverages = rows.weights.cwiseProduct(treatment.cwiseAbs2());
    const double total = rows.weights.sum();
    variance_ = squares.dot(rows.weights) / total + kLeastEffectNoise;
    dispersion_ = std::max(squares.dot(leverages) / (leverages.sum() * variance_ + 1e-300), 1.0);
    baseline_ = (squares.dot(rows.weights) / variance_ + total * std::log(variance_)) / dispersion_;
  }

  explicit EffectLaw(const Archive& archive)
      : variance_(archive.Number("variance")), dispersion_(archive.Number("dispersion")) {
    Require<FormatError>(variance_ > 0 && dispersion_ >= 1, "The model's noise has the variance ",
                         variance_, " and the dispersion ", dispersion_, ".");
  }

  Archive ToArchive() const override {
    Archive archive;
    archive.SetNumber("variance", variance_);
    archive.SetNumber("dispersion", dispersion_);
    return archive;
  }

  std::string name() const override { return kEffectLaw; }
  Index latents() const override { return 1; }
  double ScoreOffset() const override { return -baseline_; }

  double Loss(const Observed& rows, Output scores) const override {
    const Vector errors = Errors(rows);
    scores = errors.cwiseProduct(rows.extras.at("treatment").col(0)) / (variance_ * dispersion_);
    return (errors.cwiseAbs2().dot(rows.weights) / variance_ +
            rows.weights.sum() * std::log(variance_)) /
           (2 * dispersion_);
  }

  // A row informs as far as its treatment was a surprise.
  Matrix Conditions(const Observed& rows) const override { return rows.extras.at("treatment"); }

  Matrix Curvatures(const Input& conditions) const override {
    return conditions.cwiseAbs2() / (variance_ * dispersion_);
  }

  Matrix FisherProduct(const Input& conditions, const Matrix& changes) const override {
    return Curvatures(conditions).col(0).asDiagonal() * changes;
  }

  Pointer Refitted(const Observed& rows, bool /*settled*/) const override {
    auto next = std::make_shared<EffectLaw>(*this);
    next->variance_ =
        Errors(rows).cwiseAbs2().dot(rows.weights) / rows.weights.sum() + kLeastEffectNoise;
    return next;
  }

 private:
  static Vector Errors(const Observed& rows) {
    return rows.y - rows.latents.col(0).cwiseProduct(rows.extras.at("treatment").col(0));
  }

  double variance_ = 1;
  // How much noisier than the others the rows are that inform most, as those of a small arm may
  // be. It divides the log-likelihood.
  double dispersion_ = 1;
  double baseline_ = 0;  // Twice the loss of a common effect.
};

class Effects : public TargetType {
 public:
  std::vector<Family> Families(const Rows& rows) const override {
    return {{{Ready(std::make_shared<EffectLaw>(rows))}}};
  }

  Matrix Features(const Rows& rows) const override {
    return Decorrelated(Outcomes(rows), rows.weights, 0);
  }

  Archive PlanFeatures(const Rows& sample) const override {
    Archive plan;
    plan.SetNumber("common", CommonEffect(sample));
    plan.SetCount("spreading", 0);
    return plan;
  }

  Matrix PlannedFeatures(const Archive& plan, const Rows& rows) const override {
    return EffectScores(rows, plan.Number("common"));
  }

  // The scores spread as the treatment does, which follows x.
  bool Exchangeable() const override { return false; }

  Matrix Outcomes(const Rows& rows) const override {
    return EffectScores(rows, CommonEffect(rows));
  }
  Matrix Losses(const Matrix& errors) const override { return errors.cwiseAbs2(); }
};

}  // namespace

const TargetType& EffectsType() {
  static const Effects kType;
  return kType;
}

Law::Pointer ReadEffectLaw(const Archive& archive) { return std::make_shared<EffectLaw>(archive); }

}  // namespace lsgdr
