#include "predictor/store.h"

#include <algorithm>
#include <string>
#include <utility>

#include "model/ending.h"
#include "predictor/all_rows.h"
#include "predictor/calibration.h"
#include "predictor/distribution.h"
#include "statistics/weighted.h"

namespace lsgdr::predictor {
namespace {

// A model that explains less than this share of the variance has no skill to speak of.
constexpr double kLeastSkill = 0.01;

// From encoded targets to all columns of y, in the caller's units.
void ToCallerUnits(const Frame& frame, Term& term) {
  Matrix expanded = Matrix::Zero(term.weights.rows(), frame.y_mean.size());
  for (Index t = 0; t < term.weights.cols(); ++t)
    expanded.col(frame.y_columns[t]) = frame.y_scale(t) * term.weights.col(t);
  term.weights = std::move(expanded);
  term.tilts *= frame.y_scale(0);
}

void StoreCalibration(const Problem& problem, const Blend& blend, const Trials& trials,
                      Archive& part) {
  const Matrix scores = blend.held_out.rowwise() + problem.offsets.transpose();
  const std::optional<Discriminants>& discriminants = trials.discriminants;
  const Calibration calibration =
      FitCalibration(problem, scores, discriminants ? discriminants->held_out : 0 * scores);
  part.Set("calibration", calibration.parts);
  if (!discriminants || calibration.discriminants == 0) return;
  Term term = discriminants->term;
  term.Scale(calibration.discriminants);
  part.SetPart("discriminants.", term.ToArchive());
}

Matrix Exponentials(const Matrix& values, const Frame& frame) {
  return (frame.y_mean(0) + frame.y_scale(0) * values.array()).min(700.0).exp();
}

// The distribution is always that of y itself.
void StoreDistribution(const Problem& problem, Blend blend, const Trials& trials, Archive& part) {
  const Sample& sample = problem.sample;
  if (trials.logarithmic) part.SetCount("exponential", 1);
  const Mean mean(part, sample.x.cols(), 0);
  if (!trials.logarithmic) {
    part.SetPart("distribution.", Distribution::Fit(problem, blend, trials, mean));
    return;
  }
  const Sample plain = Exponentiated(sample);
  blend.held_out = Exponentiated(blend.held_out, sample, plain);
  const Problem original(plain, problem.centres, problem.seed, problem.context);
  part.SetPart("distribution.", Distribution::Fit(original, blend, trials, mean));
}

}  // namespace

Sample Exponentiated(const Sample& logarithms) {
  Sample plain = logarithms;
  plain.y = Exponentials(logarithms.y, logarithms.frame);
  const Moments moments = WeightedMoments(plain.y.col(0), plain.weights / plain.weights.sum());
  plain.frame.y_mean(0) = moments.mean;
  plain.frame.y_scale(0) = moments.deviation;
  plain.frame.StandardiseTarget(plain.y);
  return plain;
}

Matrix Exponentiated(const Matrix& values, const Sample& logarithms, const Sample& plain) {
  return (Exponentials(values, logarithms.frame).array() - plain.frame.y_mean(0)) /
         plain.frame.y_scale(0);
}

Archive InputsOf(const Sample& sample) {
  Archive inputs;
  inputs.SetIndices("columns", sample.frame.columns);
  inputs.Set("mean", TakeRows(sample.frame.mean, sample.frame.columns));
  inputs.Set("scale", sample.frame.scale);
  return inputs;
}

void StorePredictor(const Data& data, const Problem& problem, Trials trials, bool maybe_independent,
                    Archive inputs, Archive& model) {
  const Sample& sample = problem.sample;
  Blend blend = ChooseBlend(problem, std::move(trials.terms), maybe_independent);
  Vector shares = problem.offsets;
  if (!sample.whole) {
    std::vector<FittedTerm*> partial;
    for (Trial& trial : blend.terms) {
      if (trial.fitted.whitener.size() > 0) partial.push_back(&trial.fitted);
    }
    shares += FitAllRows(data, problem, partial);
  }

  Archive part = std::move(inputs);
  part.Set("intercepts", problem.has_classes() ? problem.offsets : sample.frame.y_mean);
  part.Set("blend", blend.shares);
  for (Trial& trial : blend.terms) {
    Term& term = trial.fitted.term;
    term.Scale(blend.shares(trial.role));
    if (!problem.has_classes()) ToCallerUnits(sample.frame, term);
    part.SetPart(std::string(kRoleNames[trial.role]) + ".", term.ToArchive());
    if (trial.settled) continue;
    Record(model, {"unsettled_kernel",
                   std::string("The search for the kernel of the term '") + kRoleNames[trial.role] +
                       "' met its cap on rounds, and the best kernel so far was kept."});
  }
  for (const Diagnostic& diagnostic : trials.diagnostics) Record(model, diagnostic);
  if (!problem.has_classes()) {
    StoreDistribution(problem, blend, trials, part);
  } else if (blend.terms.empty()) {
    part.Set("calibration", ConstantCalibration(shares));
  } else {
    StoreCalibration(problem, blend, trials, part);
  }
  const double variance = problem.Error(0 * blend.held_out);
  const double explained = variance - problem.Error(blend.held_out);
  part.SetNumber("unexplained", 1 - explained / variance);
  if (trials.reduced_error && explained > kLeastSkill * variance)
    part.SetNumber("sufficiency",
                   std::clamp((variance - *trials.reduced_error) / explained, 0.0, 1.0));
  model.SetPart("predictor.", part);
  model.SetCount("classes", sample.classes);
}

}  // namespace lsgdr::predictor
