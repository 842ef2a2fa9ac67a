#include "predictor/store.h"

#include <algorithm>
#include <string>
#include <utility>

#include "model/ending.h"
#include "predictor/all_rows.h"
#include "predictor/calibration.h"
#include "predictor/distribution.h"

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

}  // namespace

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
    RecordFallback(model, std::string("The search for the kernel of the term '") +
                              kRoleNames[trial.role] +
                              "' met its cap on rounds, and the best kernel so far was kept.");
  }
  for (const std::string& sentence : trials.fallbacks) RecordFallback(model, sentence);
  if (!problem.has_classes()) {
    part.SetPart("distribution.",
                 Distribution::Fit(problem, blend, trials, Mean(part, sample.x.cols(), 0)));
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
