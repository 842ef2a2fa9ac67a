// From the residuals of the nuisance models to the directions, the blend, the average and the
// errors.
#include <algorithm>
#include <cmath>
#include <utility>

#include "effect/nuisances.h"
#include "effect/terms.h"
#include "linalg/interrupt.h"
#include "model/ending.h"
#include "model/projection.h"
#include "runtime/require.h"
#include "selection/folds.h"
#include "statistics/groups.h"
#include "statistics/weighted.h"

namespace lsgdr {
namespace effect {
namespace {

constexpr Index kFolds = 4;
// The folds' fits are compared at this many rows.
constexpr Index kProbes = 500;
// In standard deviations. The search's law is Gaussian, so one larger error could pass for a
// direction. The average and the blend use the errors as they are.
constexpr double kLargestError = 4;
// The outcome model's part in the blend. Even beside a true link it averages some noise away: on
// the tuning seeds of bench/effects.py the best part runs from 0.05 to 0.45.
constexpr double kUsualPart = 0.15;
// Held-out loss moves that part only beyond two standard errors. Every two folds fit to each other,
// which doubles the variance that least squares gives.
constexpr double kGarrote = 2 * 2 * 2;

// The variance of an estimate apart from its level, on average over the probes. There is a row for
// each probe, and a column for each fold that was left out.
double Jackknife(const Matrix& probed) {
  Matrix deviations = Centred(probed, Vector::Ones(probed.rows()));
  deviations.colwise() -= Vector(deviations.rowwise().mean());
  return deviations.cwiseAbs2().mean() * static_cast<double>(probed.cols() - 1);
}

class EffectFit {
 public:
  EffectFit(const Study& study, const EffectOptions& options, Context& context)
      : study_(study),
        options_(options),
        context_(context),
        folds_(DrawFolds()),
        assignment_((context.Stage(0.15), Assignment(study, folds_, options.seed, context))),
        weights_(study.weights.cwiseProduct(assignment_.has_overlap)),
        probes_(DrawProbes()),
        outcomes_(
            (context.Stage(0.6), Outcomes(study, folds_, assignment_, probes_, options, context))),
        surprises_(study.treatment - assignment_.means),
        residuals_(study.y.col(0) - outcomes_.means) {}

  Archive Run() {
    context_.Stage(0.7);
    const Rows rows = SearchRows();
    const AdaptiveModel search = Search(rows, options_.components, context_.Nested());
    model_ = search.archive();
    model_.SetText("kind", "sdr_effect");
    for (const Diagnostic& diagnostic : study_.diagnostics) Record(model_, diagnostic);
    const Index dimension = model_.Count("dimension");

    Vector held_out = outcomes_.contrasts;
    Matrix probed = outcomes_.probed;
    double share = dimension == 0 || options_.metric == Metric::kInputs ? 0 : 1;
    context_.Stage(0.85);
    if (share > 0) {
      const auto [along, along_probed] = CrossFitLink(rows, dimension);
      if (options_.metric == Metric::kAuto) share = 1 - OutcomePart(along);
      held_out += share * (along - held_out);
      probed += share * (along_probed - probed);
    }
    StoreAverage(held_out);
    context_.Stage(0.97);
    part_.SetNumber("reduced_share", dimension == 0 ? 1 : share);
    if (dimension > 0) StoreBlend(search, share, probed);
    context_.Stage(1);
    StoreOverlap();
    part_.Set("arms", study_.arms);
    part_.SetNumber("unit", study_.unit);
    part_.Set("compared", Eigen::Vector2d(study_.low(), Study::high()));
    part_.SetCount("bounded", study_.has_arms() && study_.classes > 0 ? 1 : 0);
    part_.SetNumber("missed_variance", MissedVariance());
    model_.SetPart("effect.", part_);
    return std::move(model_);
  }

 private:
  Folds DrawFolds() const {
    Random random(options_.seed, 9);
    return MakeFolds(GroupsOf(study_), study_.count(), kFolds, random);
  }

  Matrix DrawProbes() const {
    Random random(options_.seed, 10);
    const Index count = std::min<Index>(kProbes, (weights_.array() > 0).count());
    return TakeRows(study_.x, PickCentres(weights_, count, random));
  }

  double Mean(const Vector& values) const { return values.dot(weights_) / weights_.sum(); }

  // Both residuals are divided by the noise, which makes the search's least squares efficient.
  Rows SearchRows() const {
    const Array scales = outcomes_.noise.array().rsqrt();
    const Array treatment = scales * surprises_.array();
    Array explained = treatment * outcomes_.contrasts.array();
    const Array y = scales * residuals_.array();
    explained += treatment * Mean(treatment * (y - explained)) / Mean(treatment.square());
    const double limit = kLargestError * std::sqrt(Mean((y - explained).square()));
    Rows rows = study_;
    rows.y = explained + (y - explained).max(-limit).min(limit);
    rows.classes = 0;
    rows.weights = weights_;
    rows.extras["treatment"] = treatment;
    return rows;
  }

  AdaptiveModel Search(const Rows& rows, Index components, const Execution& execution) const {
    AdaptiveOptions searching;
    searching.components = components;
    searching.seed = options_.seed;
    searching.inputs = options_.inputs;
    return Fit(rows.AsData(), searching, execution);
  }

  // The link's held-out values, and each fold's at the probes. The directions are found afresh in
  // each fold, or they would be judged on the rows that chose them.
  std::pair<Vector, Matrix> CrossFitLink(const Rows& rows, Index dimension) {
    Vector held_out(rows.count());
    Matrix probed(probes_.rows(), folds_.size());
    Index done = 0;
    for (const Indices& fold : folds_) {
      const AdaptiveModel search =
          Search(rows.Take(OtherRows(rows.count(), fold)), dimension, Quiet(context_));
      const StoredLink link(search.archive());
      const Vector fitted = LinkEffect(search, link, rows.x).values;
      const auto [least, most] = RangeOf(fitted, OtherRows(rows.count(), fold));
      held_out(fold) = TakeRows(fitted, fold).cwiseMax(least).cwiseMin(most);
      probed.col(done++) = LinkEffect(search, link, probes_).values.cwiseMax(least).cwiseMin(most);
      context_.Progress(static_cast<double>(done) / static_cast<double>(folds_.size()));
    }
    return {held_out, probed};
  }

  // Over those of the rows that have overlap. Beyond it a link's polynomial says nothing.
  std::pair<double, double> RangeOf(const Vector& values, Indices rows) const {
    rows.erase(std::remove_if(rows.begin(), rows.end(), [&](Index i) { return weights_(i) == 0; }),
               rows.end());
    const Vector own = TakeRows(values, rows);
    return {own.minCoeff(), own.maxCoeff()};
  }

  // The outcome model's, by stacking with the R-learner's loss. That is noisy, so its move from the
  // usual part is shrunk by the non-negative garrote. The folds' levels are left to the average.
  double OutcomePart(const Vector& along) const {
    Matrix sums = Matrix::Zero(2, 2);
    const Vector precisions = weights_.cwiseQuotient(outcomes_.noise);
    for (const Indices& fold : folds_) {
      Matrix columns(fold.size(), 3);
      const Vector surprises = TakeRows(surprises_, fold);
      columns << surprises, TakeRows(surprises_.cwiseProduct(outcomes_.contrasts - along), fold),
          TakeRows(residuals_ - surprises_.cwiseProduct(along), fold);
      const Matrix gram = WeightedGram(columns, TakeRows(precisions, fold));
      sums += gram.bottomRightCorner(2, 2) - Gram(gram.col(0).tail(2)) / (gram(0, 0) + 1e-300);
    }
    if (sums(0, 0) <= 0) return kUsualPart;
    const double part = sums(0, 1) / sums(0, 0);
    const double variance = (sums(1, 1) - part * sums(0, 1)) / sums(0, 0) * weights_.squaredNorm() /
                            std::pow(weights_.sum(), 2);
    const double kept = 1 - kGarrote * variance / (std::pow(part - kUsualPart, 2) + 1e-300);
    return std::clamp(kUsualPart + std::max(kept, 0.0) * (part - kUsualPart), 0.0, 1.0);
  }

  // Augmented inverse propensity weighting, with the weights scaled to their known mean. The error
  // comes from the sums of the rows' influences over the independent units.
  void StoreAverage(const Vector& held_out) {
    const Array levers = surprises_.array() / assignment_.variances.array();
    const Array gains = levers / Mean(levers * surprises_.array());
    const Array errors = residuals_ - surprises_.cwiseProduct(held_out);
    const double correction = Mean(gains * errors);
    const Array shares = weights_ / weights_.sum();
    Matrix sums(study_.count(), 3);
    sums << shares * gains * (errors - correction * surprises_.array()),
        shares * (held_out.array() - Mean(held_out)), (shares * gains).square();
    const Indices groups = GroupsOf(study_);
    if (!groups.empty()) sums = GroupSums(sums, groups);
    // Satterthwaite's count of the units, which is small if one arm is.
    const double units = std::max(std::pow(sums.col(2).sum() / sums.col(2).norm(), 2), 4.0);
    part_.SetNumber("average", Mean(held_out) + correction);
    const double widening = std::sqrt(units / (units - 2));
    part_.SetNumber("standard_error", widening * (sums.col(0) + sums.col(1)).norm());
    // Which rows were drawn moves the average, but not the effect at a given x.
    part_.SetNumber("level_variance", std::pow(widening * sums.col(0).norm(), 2));
    part_.SetNumber("freedom", units - 2);
  }

  // The blend's mean over the rows is the average. Its variance is the jackknife's over the folds,
  // spread in equal parts over a constant and the link's two sensitivities.
  void StoreBlend(const AdaptiveModel& search, double share, const Matrix& probed) {
    const LinkEffect along(search, StoredLink(search.archive()), study_.x);
    const auto [least, most] = RangeOf(along.values, Range(study_.count()));
    part_.Set("link_range", Eigen::Vector2d(least, most));
    double level = share * Mean(along.values);
    if (share < 1) {
      const Predictor outcome =
          FitOutcome(study_, Range(study_.count()), options_, context_.Nested());
      part_.SetPart("outcome.", outcome.archive());
      level += (1 - share) * Mean(Contrast(outcome, study_.x, study_.low(), Study::high()));
    }
    part_.SetNumber("offset", part_.Number("average") - level);

    const double variance = Jackknife(probed);
    Eigen::Vector3d parts(1 - 2 * share / 3, share / 3, share / 3);
    for (Index c = 0; c < 2; ++c) parts(c + 1) /= Mean(along.sensitivities.col(c)) + 1e-100;
    part_.Set("variances", variance * parts);
  }

  // The variance of an effect, linear in x, that the test for heterogeneity misses half of the
  // time: its chi-squared statistic must gain two of its standard deviations, and a little more.
  double MissedVariance() const {
    const auto inputs = static_cast<double>((model_.Array("deviations").array() > 0).count());
    return (2 * std::sqrt(2 * inputs) + 2) * part_.Number("level_variance");
  }

  void StoreOverlap() {
    part_.SetNumber("overlap", assignment_.overlap);
    if (assignment_.overlap == 1) return;
    Rows rows = study_;
    rows.y = assignment_.has_overlap;
    rows.classes = 2;
    KernelPredictorOptions options;
    options.seed = options_.seed;
    part_.SetPart("region.", Fit(rows.AsData(), options, context_.Nested()).archive());
    part_.SetNumber("outcome_variance",
                    MeanSquare(Centred(study_.y, study_.weights), study_.weights)(0));
    Record(model_,
           {"poor_overlap",
            Join("X all but fixes the treatment of ", std::round(100 * (1 - assignment_.overlap)),
                 "% of the rows. The average, the test and the directions are those of the",
                 " other rows. For rows like these the effect is an extrapolation."),
            {assignment_.overlap}});
  }

  const Study& study_;
  const EffectOptions& options_;
  Context& context_;
  Folds folds_;
  Assignment assignment_;
  Vector weights_;  // Zero for the rows without overlap.
  Matrix probes_;
  Outcomes outcomes_;
  Vector surprises_;  // What x leaves unexplained of the treatment,
  Vector residuals_;  // and of y.
  Archive model_;
  Archive part_;  // What it keeps under "effect.", in the study's units.
};

}  // namespace
}  // namespace effect

EffectModel Fit(const Data& data, const EffectOptions& options, const Execution& execution) {
  const Schema& schema = data.schema();
  RequireComponents(options.components, schema.features);
  Require(options.inputs.cols == 0 ||
              (options.inputs.rows == schema.features && options.inputs.cols == 1),
          "inputs is ", options.inputs.rows, " x ", options.inputs.cols, ", but must be ",
          schema.features, " x 1 to match X.");
  Context context(execution);
  const Interruptible interruptible(context);
  context.Stage(0.02);
  const effect::Study study(data, options, context);
  Archive model = effect::EffectFit(study, options, context).Run();
  model.SetCount("classes", schema.classes);
  return EffectModel(Model(std::move(model)));
}

}  // namespace lsgdr
