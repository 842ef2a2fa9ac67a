#include "effect/nuisances.h"

#include <cmath>

#include "effect/terms.h"
#include "runtime/require.h"
#include "selection/folds.h"

namespace lsgdr::effect {
namespace {

// A row has overlap if its treatment keeps this share of the usual variance. With equal arms that
// is a propensity from 0.04 to 0.96.
constexpr double kLeastVarianceShare = 0.15;
// Fewer rows than this without overlap are what the errors of a fitted propensity leave. They stay.
constexpr double kStrayShare = 0.02;
// With fewer rows than this, those that seem to have overlap may only lie where the model blurs a
// sharp rule.
constexpr double kLeastOverlap = 0.25;
// Of a dose's variance.
constexpr double kLeastUnexplained = 0.01;
// Each row's noise gets this share of the mean, so that no row counts for many others.
constexpr double kCommonNoise = 0.25;

Vector VariancesOf(const Predictor& predictor, const Matrix& x) {
  if (predictor.classes() > 0) {
    const Array chances = MeanOf(predictor, x);
    return chances * (1 - chances);
  }
  Vector deviations(x.rows());
  predictor.PredictDeviation(ViewOf(x), ViewOf(deviations));
  return deviations.cwiseAbs2();
}

}  // namespace

Execution Quiet(Context& context) {
  Execution execution = context.Nested();
  execution.progress = [&context](double /*share*/) { context.Check(); };
  return execution;
}

Assignment::Assignment(const Study& study, const Folds& folds, std::uint64_t seed, Context& context)
    : means(study.propensity) {
  const bool known = means.size() > 0;
  if (!known) means.setZero(study.count());
  const Vector shares = study.weights / study.weights.sum();
  const Vector unknown = study.treatment - means;
  const auto require_unexplained = [](double share) {
    Require(share >= kLeastUnexplained,
            "There is no overlap: X or the propensity explains all but ", share,
            " of the dose's variance, but must leave at least ", kLeastUnexplained, ".");
  };
  if (!study.has_arms()) require_unexplained(unknown.cwiseAbs2().dot(shares));
  variances = means.array() * (1 - means.array());
  KernelPredictorOptions options;
  options.seed = seed;
  double done = 0;
  // A dose needs a model of its variance even if its mean is known.
  for (const Indices& fold : known&& study.has_arms() ? Folds() : folds) {
    const Indices others = OtherRows(study.count(), fold);
    Rows seen = study.Take(others);
    seen.y = TakeRows(unknown, others);
    seen.classes = study.has_arms() ? 2 : 0;
    const Predictor model = Fit(seen.AsData(), options, Quiet(context));
    const Matrix x = TakeRows(study.x, fold);
    if (!known) means(fold) = MeanOf(model, x);
    variances(fold) = VariancesOf(model, x);
    context.Progress(++done / static_cast<double>(folds.size()));
  }

  const double treated = study.treatment.dot(shares);
  const double usual = study.has_arms() ? treated * (1 - treated)
                                        : (study.treatment - means).cwiseAbs2().dot(shares);
  if (!study.has_arms()) require_unexplained(usual);
  has_overlap = (variances.array() >= kLeastVarianceShare * usual).cast<double>();
  variances = variances.cwiseMax(kLeastVarianceShare * usual);
  overlap = has_overlap.dot(shares);
  Require(overlap >= kLeastOverlap,
          "There is too little overlap: X all but fixes the treatment of ",
          std::round(100 * (1 - overlap)), "% of the rows, but at least ", 100 * kLeastOverlap,
          "% must have had a fair chance of another. Drop any column that follows from the",
          " treatment, or keep only the rows that could have had either.");
  if (overlap < 1 - kStrayShare) return;
  has_overlap.setOnes();
  overlap = 1;
}

Predictor FitOutcome(const Study& study, const Indices& rows, const EffectOptions& options,
                     const Execution& execution) {
  Rows seen = study.Take(rows);
  seen.x = WithTreatment(seen.x, TakeRows(study.treatment, rows));
  SdrPredictorOptions predicting;
  predicting.seed = options.seed;
  Vector inputs(options.inputs.rows + 1);
  if (options.inputs.cols > 0) {
    inputs << ToEigen(options.inputs), ToEigen(options.inputs).maxCoeff() + 1;
    predicting.inputs = ViewOf(inputs);
  }
  return Fit(seen.AsData(), predicting, execution);
}

// The mean given x mixes the model's values at two treatments, so it is right if either that model
// or the treatment's is. For a dose they lie one standard deviation to each side of its mean.
Outcomes::Outcomes(const Study& study, const Folds& folds, const Assignment& assignment,
                   const Matrix& probes, const EffectOptions& options, Context& context)
    : means(study.count()),
      noise(study.count()),
      contrasts(study.count()),
      probed(probes.rows(), folds.size()) {
  Index done = 0;
  for (const Indices& fold : folds) {
    const Predictor model =
        FitOutcome(study, OtherRows(study.count(), fold), options, Quiet(context));
    const Matrix x = TakeRows(study.x, fold);
    const Array centres = TakeRows(assignment.means, fold);
    const Array reach = TakeRows(assignment.variances, fold).cwiseSqrt();
    const Array zeros = Array::Zero(x.rows());
    const Matrix low = WithTreatment(x, study.has_arms() ? zeros : Array(centres - reach));
    const Matrix high =
        WithTreatment(x, study.has_arms() ? Array(zeros + 1) : Array(centres + reach));
    const Array chances = study.has_arms() ? centres : Array(zeros + 0.5);
    means(fold) =
        (1 - chances) * MeanOf(model, low).array() + chances * MeanOf(model, high).array();
    // The less likely arm informs more, so its noise counts more.
    noise(fold) = chances * VariancesOf(model, low).array() +
                  (1 - chances) * VariancesOf(model, high).array();
    contrasts(fold) = Contrast(model, x, study.low(), Study::high());
    probed.col(done++) = Contrast(model, probes, study.low(), Study::high());
    context.Progress(static_cast<double>(done) / static_cast<double>(folds.size()));
  }
  const double mean = noise.dot(study.weights) / study.weights.sum();
  noise = (1 - kCommonNoise) * noise.array() / (mean + 1e-300) + kCommonNoise;
}

}  // namespace lsgdr::effect
