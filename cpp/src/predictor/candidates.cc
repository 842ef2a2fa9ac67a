#include "predictor/candidates.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "lsgdr/error.h"
#include "predictor/ridge.h"
#include "selection/folds.h"

namespace lsgdr::predictor {
namespace {

// The support gets a term of its own when it is this many times smaller than x.
constexpr Index kSparseRatio = 3;
constexpr Index kFolds = 4;
constexpr Index kFoldCentres = 256;
// With more rows than this for each fitted parameter, cross-fitting would change little.
constexpr double kAmpleRows = 200;

// Coordinates that AdaptiveSDR chose are few, and their scales can be freer. Those for classes are
// held closer, since a normal likelihood overstates the evidence in indicators.
double Spread(const Sample& sample, Role role) {
  if (role != kInputs) return sample.classes > 0 ? 0.5 : 0.9;
  return sample.classes > 0 ? 0.2 : 0.6;
}

Indices Supported(const AdaptiveModel& reduction, const Indices& columns) {
  Indices positions;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (reduction.summary().support(columns[j]) != 0) positions.push_back(static_cast<Index>(j));
  }
  return positions;
}

// The directions in the sample's units, scaled so that each coordinate has variance 1.
Matrix Directions(const Projection& reduction, const Sample& sample) {
  const Matrix directions =
      TakeColumns(reduction.components(), sample.frame.columns) * sample.frame.scale.asDiagonal();
  const Vector variances = Multiply(Multiply(directions, sample.x.transpose()).cwiseAbs2(),
                                    sample.weights / sample.weights.sum());
  Indices varying;
  for (Index c = 0; c < variances.size(); ++c) {
    if (variances(c) > 1e-12) varying.push_back(c);
  }
  return TakeRows(variances.cwiseMax(1e-12).cwiseSqrt().cwiseInverse().asDiagonal() * directions,
                  varying);
}

Coordinates CoordinatesFor(Role role, const AdaptiveModel& reduction, const Sample& sample) {
  if (role == kReduced) return {{}, Directions(reduction, sample)};
  return {Supported(reduction, sample.frame.columns), {}};
}

// Some of a sample's rows, as data in their own right.
Sample PartOf(const Sample& sample, const Indices& rows) {
  Sample part{sample.Take(rows), IdentityFrame(sample.schema())};
  part.weights /= part.weights.mean();
  part.effective_rows = part.effective();
  return part;
}

// Nothing if the rows are too few or too alike to be fitted.
std::optional<AdaptiveModel> Reduce(const Sample& part, const Problem& problem, Index components) {
  AdaptiveOptions options;
  options.components = components;
  options.seed = problem.seed;
  Execution execution = problem.context.Nested();
  execution.progress = [&](double /*share*/) { problem.context.Check(); };
  try {
    return Fit(part.AsData(), options, execution);
  } catch (const InvalidArgument&) {
    return std::nullopt;
  }
}

// Directions can separate classes in the rows that they were fitted to and in no others, which
// would make probabilities far too sure. So the reduction is repeated without each fold.
void CrossFit(const Problem& problem, Index components, std::vector<Candidate>& candidates) {
  const Sample& sample = problem.sample;
  Random random(problem.seed, 0xf01d);
  const std::vector<Indices> folds = problem.target.Folds(sample, kFolds, random);
  for (Candidate& candidate : candidates) candidate.cross_fitted = 0 * problem.targets;
  problem.context.ParallelFor(kFolds, [&](Index fold) {
    const Sample part = PartOf(sample, OtherRows(sample.count(), folds[fold]));
    const std::optional<AdaptiveModel> reduction = Reduce(part, problem, components);
    if (!reduction) return;
    const Problem inner(part, kFoldCentres, problem.seed, problem.context);
    const Matrix unseen = TakeRows(sample.x, folds[fold]).transpose();
    for (Candidate& candidate : candidates) {
      const Coordinates coordinates = CoordinatesFor(candidate.role, *reduction, part);
      if (coordinates.count() == 0) continue;
      const Term term =
          FitTerm(inner, coordinates, Tune(inner, coordinates.Of(part.x), candidate.spread)).term;
      const Matrix values = Multiply(term.Features(unseen).transpose(), term.weights);
      for (Index i = 0; i < values.rows(); ++i) {
        candidate.cross_fitted.row(folds[fold][i]) =
            values.row(i) + (inner.offsets - problem.offsets).transpose();
      }
    }
  });
}

}  // namespace

Candidate OnAllInputs(const Sample& sample, bool learn_scales) {
  return {kInputs, {Range(sample.x.cols()), {}}, learn_scales ? Spread(sample, kInputs) : 0};
}

std::vector<Candidate> Candidates(const Problem& problem, const AdaptiveModel& reduction,
                                  Index varying, Metric metric) {
  const Sample& sample = problem.sample;
  const Coordinates reduced = CoordinatesFor(kReduced, reduction, sample);
  const Coordinates selected = CoordinatesFor(kSelected, reduction, sample);
  const Index k = reduced.count();
  const Index used = selected.count();
  const bool has_all = sample.x.cols() == varying;
  // An input that was picked from many fits as well as several parameters would.
  const double selection =
      static_cast<double>(used) *
      std::log(static_cast<double>(varying) / static_cast<double>(std::max<Index>(used, 1)));
  const double parameters = selection + static_cast<double>(k * (used - k));
  std::vector<Candidate> candidates;
  if (metric != Metric::kInputs && k > 0) {
    candidates.push_back({kReduced, reduced, Spread(sample, kReduced), parameters});
  }
  if (metric != Metric::kReduced && used > 0 && (!has_all || kSparseRatio * used <= varying)) {
    candidates.push_back({kSelected, selected, Spread(sample, kSelected), selection});
  }
  const bool all_checked = problem.checked_targets.rows() == sample.count();
  if (problem.has_classes() && !candidates.empty() && all_checked &&
      sample.effective_rows < kAmpleRows * parameters) {
    CrossFit(problem, std::max<Index>(k, 1), candidates);
  }
  if (metric != Metric::kReduced && has_all) candidates.push_back(OnAllInputs(sample, true));
  return candidates;
}

}  // namespace lsgdr::predictor
