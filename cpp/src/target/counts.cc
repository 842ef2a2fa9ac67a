// Counts or amounts over an exposure. Their mean is the exposure times a rate, and the one latent
// is the logarithm of that rate over the overall one.
#include "target/counts.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/require.h"
#include "statistics/gamma.h"
#include "statistics/weighted.h"
#include "target/target_type.h"

namespace lsgdr {
namespace {

// Midway between Poisson's and the gamma law. It sets the rows' weights, on which little depends.
constexpr double kTweediePower = 1.5;
constexpr double kMostLogRateRatio = 30;
constexpr double kLeastDispersion = 1e-6;
constexpr double kMostDispersion = 1e4;

// Negative binomial for whole numbers, and else Tweedie's quasi-likelihood.
class CountLaw : public Law {
 public:
  explicit CountLaw(const Rows& rows)
      : whole_(AreCounts(rows.y.col(0))),
        rate_(rows.weights.dot(rows.y.col(0)) /
              rows.weights.dot(rows.extras.at("exposure").col(0))) {
    const Matrix zeros = Matrix::Zero(rows.count(), 1);
    const Observed plain{rows.y.col(0), rows.weights, zeros, zeros, rows.extras};
    Matrix scores(rows.count(), 1);
    for (int round = 0; round < 4; ++round) {
      FitSpread(plain, 4);
      CountLaw::Loss(plain, scores);
      const double information =
          rows.weights.dot(CountLaw::Curvatures(CountLaw::Conditions(plain)).col(0));
      rate_ *= std::exp(std::clamp(rows.weights.dot(scores.col(0)) / information, -1.0, 1.0));
    }
    baseline_ = 2 * CountLaw::Loss(plain, scores);
  }

  explicit CountLaw(const Archive& archive)
      : whole_(archive.Text("name") == kNegativeBinomialLaw),
        rate_(archive.Number("rate")),
        dispersion_(archive.Number("dispersion")) {
    Require<FormatError>(rate_ > 0 && dispersion_ > 0,
                         "The model's rate and dispersion must be positive.");
  }

  Archive ToArchive() const override {
    Archive archive;
    archive.SetNumber("rate", rate_);
    archive.SetNumber("dispersion", dispersion_);
    return archive;
  }

  std::string name() const override { return whole_ ? kNegativeBinomialLaw : kTweedieLaw; }
  Index latents() const override { return 1; }
  double ScoreOffset() const override { return -baseline_; }
  Matrix Summaries(const Input& latents) const override { return rate_ * Ratios(latents); }

  Matrix Conditions(const Observed& rows) const override {
    Matrix conditions(rows.y.size(), 2);
    conditions << rows.latents, rows.extras.at("exposure");
    return conditions;
  }

  double Loss(const Observed& rows, Output scores) const override {
    const Array ratios = Ratios(rows.latents);
    const Array expected = rate_ * rows.extras.at("exposure").col(0).array();
    scores = Gains(ratios, expected) * (rows.y.array() - ratios * expected);
    if (!whole_) {
      const Array powers = ratios.pow(1 - kTweediePower) / dispersion_;
      return rows.weights.dot((powers * (rows.y.array() / (kTweediePower - 1) +
                                         ratios * expected / (2 - kTweediePower)))
                                  .matrix());
    }
    double loss = 0;
    for (Index i = 0; i < ratios.size(); ++i)
      loss -= rows.weights(i) * CountLogChance(rows.y(i), ratios(i) * expected(i), dispersion_);
    return loss;
  }

  Matrix Curvatures(const Input& conditions) const override {
    const Array ratios = Ratios(conditions);
    const Array expected = rate_ * conditions.col(1).array();
    return (Gains(ratios, expected) * ratios * expected).max(1e-12);
  }

  Matrix FisherProduct(const Input& conditions, const Matrix& changes) const override {
    return Curvatures(conditions).col(0).asDiagonal() * changes;
  }

  // A quasi-likelihood cannot compare dispersions, so Tweedie's stays that of y on its own.
  Pointer Refitted(const Observed& rows, bool /*settled*/) const override {
    auto next = std::make_shared<CountLaw>(*this);
    if (whole_) next->FitSpread(rows, 1);
    return next;
  }

 private:
  static Array Ratios(const Input& latents) {
    return latents.col(0).array().max(-kMostLogRateRatio).min(kMostLogRateRatio).exp();
  }

  // The mean over the variance.
  Array Gains(const Array& ratios, const Array& expected) const {
    if (whole_) return (1 + dispersion_ * ratios * expected).inverse();
    return ratios.pow(1 - kTweediePower) / dispersion_;
  }

  void FitSpread(const Observed& rows, int steps) {
    const Vector means = rate_ * Ratios(rows.latents) * rows.extras.at("exposure").col(0).array();
    dispersion_ =
        whole_ ? FitDispersion(rows.y, means, rows.weights, dispersion_, steps)
               : std::max(rows.weights.dot((rows.y - means).cwiseAbs2()) / rows.weights.dot(means),
                          1e-12 * rate_);
  }

  bool whole_;
  double rate_;
  double dispersion_ = 1;
  double baseline_ = 0;
};

class Counts : public TargetType {
 public:
  std::vector<Family> Families(const Rows& rows) const override {
    return {Family{{Ready(std::make_shared<CountLaw>(rows))}}};
  }

  // The score of the overall rate, whose mean is free of x if the rate is, whatever the exposure
  // does.
  Matrix Features(const Rows& rows) const override {
    return Decorrelated(PlannedFeatures(PlanFeatures(rows), rows), rows.weights, 0);
  }
  bool Exchangeable() const override { return false; }

  Archive PlanFeatures(const Rows& sample) const override {
    const CountLaw law(sample);
    Archive plan = law.ToArchive();
    plan.SetText("name", law.name());
    plan.SetCount("spreading", 0);
    return plan;
  }

  Matrix PlannedFeatures(const Archive& plan, const Rows& rows) const override {
    const Matrix zeros = Matrix::Zero(rows.count(), 1);
    Matrix scores(rows.count(), 1);
    CountLaw(plan).Loss({rows.y.col(0), rows.weights, zeros, zeros, rows.extras}, scores);
    return scores;
  }

  // With the dispersion of y on its own, which errs on the safe side.
  std::vector<Glm> Glms(const Rows& rows) const override {
    const auto expand = [law = CountLaw(rows), y = rows.y, extras = rows.extras](
                            const Matrix& design, const Vector& predictors, const Vector& weights) {
      const Vector zeros = Vector::Zero(y.rows());
      const Observed observed{y.col(0), weights, predictors, zeros, extras};
      Vector residuals(y.rows());
      const double loss = law.Loss(observed, residuals);
      return ExpandRows(loss, std::move(residuals), law.Curvatures(law.Conditions(observed)),
                        design, weights);
    };
    return {{"rate ratio", expand}};
  }

  Matrix Outcomes(const Rows& rows) const override { return Features(rows); }
  Matrix Losses(const Matrix& errors) const override { return errors.cwiseAbs2(); }
};

}  // namespace

bool AreCounts(const Eigen::Ref<const Vector>& y) {
  return (y.array() >= 0 && y.array() == y.array().floor()).all();
}

double CountLogChance(double count, double mean, double dispersion) {
  const double spread = dispersion * mean;
  const double none = dispersion > 0 ? -std::log1p(spread) / dispersion : -mean;
  if (count == 0) return none;
  const double rising = dispersion > 0 ? LogGamma(count + 1 / dispersion) -
                                             LogGamma(1 / dispersion) + count * std::log(dispersion)
                                       : 0;
  return none + rising - LogGamma(count + 1) + count * (std::log(mean) - std::log1p(spread));
}

// By parabolas in its logarithm.
double FitDispersion(const Eigen::Ref<const Vector>& counts, const Vector& means,
                     const Vector& weights, double guess, int steps) {
  constexpr double kProbe = 0.2;
  constexpr double kLongestStep = 2;
  const auto likelihood = [&](double dispersion) {
    double total = 0;
    for (Index i = 0; i < means.size(); ++i)
      total += weights(i) * CountLogChance(counts(i), means(i), dispersion);
    return total;
  };
  for (int step = 0; step < steps; ++step) {
    const double below = likelihood(guess * std::exp(-kProbe));
    const double above = likelihood(guess * std::exp(kProbe));
    const double bend = std::max(2 * likelihood(guess) - below - above, 1e-9);
    const double move =
        std::clamp(kProbe * (above - below) / (2 * bend), -kLongestStep, kLongestStep);
    guess = std::clamp(guess * std::exp(move), kLeastDispersion, kMostDispersion);
  }
  return guess;
}

Law::Pointer ReadCountLaw(const Archive& archive) { return std::make_shared<CountLaw>(archive); }

const TargetType& CountsType() {
  static const Counts kType;
  return kType;
}

}  // namespace lsgdr
