#include "predictor/candidates.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "lsgdr/error.h"
#include "predictor/linear.h"
#include "runtime/require.h"
#include "selection/folds.h"
#include "statistics/groups.h"
#include "statistics/weighted.h"

namespace lsgdr::predictor {
namespace {

// The support gets a term of its own when it is this many times smaller than x.
constexpr Index kSparseRatio = 3;
// Where a linear term stands in for the kernel on all inputs, a larger support is left to it.
constexpr Index kMostSelected = 100;
constexpr Index kFolds = 4;
constexpr Index kFoldCentres = 256;
// With more rows than this for each fitted parameter, cross-fitting would change little.
constexpr double kAmpleRows = 200;
// With more than this it is not worth repeating a long or dense fit.
constexpr double kEnoughRows = 20;
// The reduction is repeated only if its flattered error is below this many times the other terms'.
// A dense one is flattered most, and costs most.
constexpr double kPromisingError = 1.05;
constexpr double kPromisingDenseError = 0.95;

// With fewer inputs, the slopes of the kernel term on all of them serve as well as a linear term.
constexpr Index kLeastLinearInputs = 32;
// With more inputs, a kernel on all of them is tried in one form only.
constexpr Index kMostVariedInputs = 64;
constexpr Index kGradientRows = 512;
constexpr Index kMostRotatedAxes = 24;
constexpr double kRotatedSpread = 1.2;
// A rotation is tried for a smooth kernel with this many times the noise's variance, if there are
// this many rows for each of its parameters.
constexpr double kClearSignal = 4;
constexpr double kRowsPerAngle = 4;

// Those along which the sample varies, scaled so that each coordinate has variance 1.
Matrix UnitDirections(const Matrix& directions, const Sample& sample) {
  const Vector variances = Multiply(Multiply(directions, sample.x.transpose()).cwiseAbs2(),
                                    sample.weights / sample.weights.sum());
  Indices varying;
  for (Index c = 0; c < variances.size(); ++c) {
    if (variances(c) > 1e-12) varying.push_back(c);
  }
  return TakeRows(variances.cwiseMax(1e-12).cwiseSqrt().cwiseInverse().asDiagonal() * directions,
                  varying);
}

Coordinates CoordinatesFor(Role role, const Findings& findings, const Sample& sample) {
  if (role == kReduced)
    return {{},
            UnitDirections(TakeColumns(findings.components, sample.frame.columns) *
                               sample.frame.scale.asDiagonal(),
                           sample)};
  return {findings.Supported(sample.frame.columns), {}};
}

Term FitDiscriminants(const Problem& problem, const Matrix& directions) {
  // Keeps the log odds finite where the classes do not overlap.
  constexpr double kLeastWithin = 0.01;
  const Sample& sample = problem.sample;
  const Vector shares = sample.weights / sample.weights.sum();
  const Matrix z = Multiply(sample.x, directions.transpose());
  const Matrix indicators = problem.target.Outcomes(sample);
  const Matrix means = WeightedProduct(z, shares, indicators) *
                       problem.offsets.cwiseMax(1e-300).cwiseInverse().asDiagonal();
  const Matrix within = WeightedGram(z - Multiply(indicators, means.transpose()), shares);
  const Matrix slopes = FactorSafely(within, kLeastWithin).Solve(means);
  Matrix weights(1 + slopes.rows(), slopes.cols());
  weights << -slopes.cwiseProduct(means).colwise().sum() / 2, slopes;
  return Term::Linear(directions, std::move(weights));
}

// Repeats the reduction without each fold. Directions can separate classes, or groups, in the rows
// that they were fitted to and in no others, which would make the model far too sure.
class CrossFit {
 public:
  CrossFit(const Problem& problem, const Findings& findings, const AdaptiveOptions& options)
      : problem_(problem), options_(options) {
    const Indices& columns = problem.sample.frame.columns;
    inputs_ = std::lower_bound(columns.begin(), columns.end(),
                               findings.support.size() - findings.products) -
              columns.begin();
    options_.components = std::min(findings.dimension, inputs_);
    for (Index c = 0; c < options.adjust_for.rows; ++c) {
      const auto found =
          std::find(columns.begin(), columns.end(), static_cast<Index>(options.adjust_for(c)));
      if (found != columns.end()) adjusted_.push_back(static_cast<double>(found - columns.begin()));
    }
    options_.adjust_for = ColumnMajor(adjusted_.data(), static_cast<Index>(adjusted_.size()));
    options_.loadings = findings.dense ? Loadings::kDense : Loadings::kSparse;
    if (options.inputs.cols == 0) return;
    input_numbers_.resize(inputs_);
    for (std::size_t number = 0; number < problem.inputs.size(); ++number) {
      for (const Index j : problem.inputs[number]) input_numbers_(j) = static_cast<double>(number);
    }
    options_.inputs = ViewOf(input_numbers_);
  }

  // Replaces the held-out values of the terms in `reduced`, and of the discriminants.
  void Run(std::vector<Trial>& reduced, Trials& trials) const {
    const Sample& sample = problem_.sample;
    Random random(problem_.seed, 0xf01d);
    const std::vector<Indices> folds = MakeFolds(GroupsOf(sample), sample.count(), kFolds, random);
    std::vector<Matrix> values(reduced.size() + 1, 0 * problem_.targets);
    std::vector<std::string> failures(folds.size());
    problem_.context.ParallelFor(static_cast<Index>(folds.size()), [&](Index fold) {
      try {
        Predict(folds[fold], reduced, values);
      } catch (const InvalidArgument& error) {
        failures[fold] = error.what();
      }
    });
    for (std::size_t t = 0; t < reduced.size(); ++t)
      reduced[t].fitted.held_out = TakeRows(values[t], problem_.checked);
    if (trials.discriminants)
      trials.discriminants->held_out = TakeRows(values.back(), problem_.checked);
    const auto failed = std::max_element(failures.begin(), failures.end());
    if (failed->empty()) return;
    trials.diagnostics.push_back({"failed_fold",
                                  "The directions could not be fitted without one of the folds, so "
                                  "they were given no credit "
                                  "for its rows. " +
                                      *failed});
  }

 private:
  void Predict(const Indices& fold, const std::vector<Trial>& reduced,
               std::vector<Matrix>& values) const {
    Sample part{problem_.sample.Take(OtherRows(problem_.sample.count(), fold)), {}};
    part.x.conservativeResize(Eigen::NoChange, inputs_);
    part.frame = IdentityFrame(part.schema());
    part.weights /= part.weights.mean();
    part.effective_rows = part.effective();
    Execution execution = problem_.context.Nested();
    execution.progress = [&](double /*share*/) { problem_.context.Check(); };
    Rows observed = problem_.observed().Take(OtherRows(problem_.sample.count(), fold));
    observed.x = part.x;
    const Findings findings(Fit(observed.AsData(), options_, execution), options_, inputs_);
    const Problem inner(part, kFoldCentres, problem_.seed, problem_.context);
    const Matrix unseen = TakeRows(problem_.sample.x.leftCols(inputs_), fold).transpose();
    const auto keep = [&](const Matrix& predictions, Matrix& all) {
      for (Index i = 0; i < predictions.rows(); ++i) all.row(fold[i]) = predictions.row(i);
    };
    for (std::size_t t = 0; t < reduced.size(); ++t) {
      const Role role = reduced[t].role;
      const Coordinates coordinates = CoordinatesFor(role, findings, part);
      if (coordinates.count() == 0) continue;
      const Tuning tuning = Tune(inner, coordinates, inner.family.chosen_spread);
      keep(FitTerm(inner, coordinates, tuning).term.Values(unseen).rowwise() +
               (inner.offsets - problem_.offsets).transpose(),
           values[t]);
      if (role == kReduced && !inner.family.measured)
        keep(FitDiscriminants(inner, coordinates.directions).Values(unseen), values.back());
    }
  }

  const Problem& problem_;
  AdaptiveOptions options_;
  Index inputs_;
  Vector input_numbers_;
  std::vector<double> adjusted_;
};

// `parameters` were fitted to y in choosing the coordinates, and `rival` is as in FitTerm.
Trial TryKernel(const Problem& problem, Role role, const Coordinates& coordinates,
                const Tuning& tuning, double parameters, double rival) {
  constexpr double kMostUsedShare = 0.9;
  Trial trial{role, FitTerm(problem, coordinates, tuning, rival),
              parameters + static_cast<double>(std::min(coordinates.count(), kMostScales)),
              tuning.settled};
  // Leaving out a row does not undo its part in choosing the coordinates and the kernel. The errors
  // grow to match, as in generalised cross-validation.
  const double used = parameters / (problem.sample.total_effective_rows * problem.free_targets());
  const double growth = std::exp(tuning.freedom) / (1 - std::min(used, kMostUsedShare));
  Matrix& held_out = trial.fitted.held_out;
  held_out += (growth - 1) * (held_out - problem.checked_targets);
  return trial;
}

// How many of these sizes matter.
double EffectiveCount(const Vector& sizes) {
  return std::pow(sizes.sum(), 2) / sizes.squaredNorm();
}

// A smooth function may change fast along a mixture of inputs, which scales alone cannot follow. So
// this tries a kernel on the eigenvectors of the mean outer product of the gradient of `term`.
void TryRotation(const Problem& problem, const Term& term, const Tuning& tuning, Trials& trials) {
  const Sample& sample = problem.sample;
  const double smooth = tuning.amplitudes.tail(2).sum();
  if (!problem.family.measured || problem.has_groups() || smooth < kClearSignal ||
      2 * smooth < tuning.amplitudes.sum())
    return;
  Random random(problem.seed, 0x207);
  const Matrix x =
      TakeRows(sample.x, PickCentres(sample.weights, kGradientRows, random)).transpose();
  Matrix products = Matrix::Zero(x.rows(), x.rows());
  for (Index t = 0; t < problem.targets.cols(); ++t)
    AddLowerGram(products, tuning.scales.cwiseInverse().asDiagonal() * term.Gradients(x, t));
  const Spectrum spectrum(products);
  const double axes = EffectiveCount(spectrum.values.cwiseMax(0).cwiseSqrt());
  const double angles = axes * std::max(EffectiveCount(tuning.scales) - (axes + 1) / 2, 1.0);
  if (!(kRowsPerAngle * angles < sample.effective_rows)) return;
  const Matrix leading = spectrum.vectors.leftCols(std::min(x.rows(), kMostRotatedAxes));
  const Coordinates rotated{
      {},
      UnitDirections(leading.transpose() * (tuning.scales / tuning.scales.maxCoeff()).asDiagonal(),
                     sample)};
  if (rotated.count() == 0) return;
  const auto own = TuneAgainst(problem, rotated, kRotatedSpread, tuning);
  if (!own) return;
  const double wanted = kRotatedError * trials.LeastError(problem);
  Trial trial = TryKernel(problem, kRotated, rotated, *own, angles, wanted);
  if (problem.Error(trial.fitted.held_out) < wanted) trials.terms.push_back(std::move(trial));
}

// Whether a second kernel adds to the first on few centres. Only long data needs asking.
bool MayHelp(Problem problem, const Coordinates& coordinates, const Tuning& first,
             const Tuning& second) {
  constexpr double kLeastGain = 0.01;
  if (problem.sample.count() <= kMostExactRows || problem.centres != kAuto) return true;
  problem.centres = kFoldCentres;
  const Matrix own = FitTerm(problem, coordinates, first).held_out;
  const Matrix other = FitTerm(problem, coordinates, second).held_out;
  return std::min(problem.Error(other), problem.Error((own + other) / 2)) <
         (1 - kLeastGain) * problem.Error(own);
}

// Whether the usual allowance for the reduction's parameters cannot be trusted.
bool NeedsCrossFit(const Problem& problem, const Findings& findings) {
  const Sample& sample = problem.sample;
  if (problem.has_groups()) {
    return problem.groups.size() > 1 &&
           static_cast<double>(problem.groups.size()) < kEnoughRows * findings.parameters;
  }
  const bool cheap = !findings.dense && problem.checked_targets.rows() == sample.count();
  return (!problem.family.measured || findings.dense) &&
         sample.total_effective_rows < (cheap ? kAmpleRows : kEnoughRows) * findings.parameters;
}

}  // namespace

Findings::Findings(const AdaptiveModel& reduction, const AdaptiveOptions& options, Index varying)
    : dimension(reduction.dimension()),
      components(ToEigen(reduction.components())),
      support(ToEigen(reduction.summary().support)),
      dense(reduction.summary().dense) {
  const double used = support.sum();
  const auto k = static_cast<double>(reduction.archive().Count("dimension"));
  // An input that was picked from many fits as well as several parameters would.
  selection = used * std::log(static_cast<double>(varying) / std::max(used, 1.0));
  parameters =
      dense ? reduction.archive().Number("parameters") : selection + k * std::max(used - k, 0.0);
  // The warps are shrunk, so a knot counts for half.
  parameters += static_cast<double>(reduction.input_warps().rows) / 2;
  for (Index c = 0; c < options.adjust_for.rows; ++c) {
    const auto column = static_cast<Index>(options.adjust_for(c));
    components.conservativeResize(components.rows() + 1, Eigen::NoChange);
    components.bottomRows(1) = Vector::Unit(support.size(), column).transpose() /
                               (reduction.Array("deviations")(column) + 1e-300);
    support(column) = 1;
  }
}

Indices Findings::Supported(const Indices& columns) const {
  Indices positions;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    if (support(columns[j]) != 0) positions.push_back(static_cast<Index>(j));
  }
  return positions;
}

double Trials::LeastError(const Problem& problem) const {
  double least =
      curves.terms.empty() ? INFINITY : problem.Error(problem.MeansFrom(curves.held_out));
  for (const Trial& trial : terms) least = std::min(least, problem.Error(trial.fitted.held_out));
  return least;
}

bool Trials::Has(Role role) const {
  return std::any_of(terms.begin(), terms.end(), [&](const Trial& t) { return t.role == role; });
}

void TryLinear(const Data& data, const Problem& problem, Trials& trials) {
  if (problem.sample.x.cols() < kLeastLinearInputs) return;
  LinearFit linear = FitLinear(data, problem);
  trials.terms.push_back({kLinear, std::move(linear.fitted), linear.parameters});
}

void TryInputs(const Problem& problem, bool learn_scales, Trials& trials) {
  const Matrix& x = problem.sample.x;
  const Coordinates all{Range(x.cols()), {}};
  const Tuning tuning = Tune(problem, all, learn_scales ? problem.family.input_spread : 0);
  trials.terms.push_back(TryKernel(problem, kInputs, all, tuning, 0, trials.LeastError(problem)));
  const bool is_exact =
      tuning.amplitudes(kGaussian) > 0 && trials.LeastError(problem) < kNegligibleError;
  if (!learn_scales || is_exact || x.cols() < 2 || x.cols() > kMostVariedInputs) return;
  TryRotation(problem, trials.terms.back().fitted.term, tuning, trials);
  // A simulator's surrogate is used for its gradient, which would jump.
  if (problem.simulated) return;
  const Tuning axial = TuneAxial(problem, all, tuning);
  if (MayHelp(problem, all, tuning, axial))
    trials.terms.push_back(TryKernel(problem, kAxial, all, axial, 0, trials.LeastError(problem)));
}

void TryReduction(const Problem& problem, const Findings& findings, const AdaptiveOptions& options,
                  Metric metric, Trials& trials) {
  const Sample& sample = problem.sample;
  const Coordinates directions = CoordinatesFor(kReduced, findings, sample);
  const Coordinates selected = CoordinatesFor(kSelected, findings, sample);
  const double others = trials.LeastError(problem);
  const auto attempt = [&](Role role, const Coordinates& coordinates, double parameters) {
    const Tuning tuning = Tune(problem, coordinates, problem.family.chosen_spread);
    return TryKernel(problem, role, coordinates, tuning, parameters, others);
  };
  std::vector<Trial> reduced;
  if (metric != Metric::kInputs && directions.count() > 0) {
    reduced.push_back(attempt(kReduced, directions, findings.parameters));
    trials.directions = directions.directions;
    if (!problem.family.measured) {
      Term term = FitDiscriminants(problem, directions.directions);
      Matrix values = term.Values(TakeRows(sample.x, problem.checked).transpose());
      trials.discriminants = {std::move(term), std::move(values)};
    }
  }
  if (metric != Metric::kReduced && !findings.dense && selected.count() > 0) {
    trials.inputs = selected.inputs;
    if (trials.Has(kInputs) ? kSparseRatio * selected.count() <= sample.x.cols()
                            : !trials.Has(kLinear) || selected.count() <= kMostSelected) {
      reduced.push_back(attempt(kSelected, selected, findings.selection));
    }
  }
  if (reduced.empty()) return;

  bool trusted = !NeedsCrossFit(problem, findings);
  double own = INFINITY;
  for (const Trial& trial : reduced) own = std::min(own, problem.Error(trial.fitted.held_out));
  const bool promising = own < (findings.dense ? kPromisingDenseError : kPromisingError) * others;
  if (!trusted && promising) {
    const bool has_inputs = findings.products == 0 || selected.count() > 0;
    if (has_inputs && (sample.whole || problem.has_groups())) {
      CrossFit(problem, findings, options).Run(reduced, trials);
    } else {
      trials.diagnostics.push_back({"no_cross_fit",
                                    "The data was too large to fit the directions again without "
                                    "each fold, so their held-out "
                                    "error is an estimate from the number of their parameters."});
      trials.discriminants.reset();
    }
    trusted = true;
  }
  if (metric == Metric::kAuto && reduced[0].role == kReduced)
    trials.reduced = reduced[0].fitted.held_out;
  if (trusted) {
    trials.terms.insert(trials.terms.end(), reduced.begin(), reduced.end());
  } else {
    trials.directions.resize(0, 0);
    trials.discriminants.reset();
  }
}

}  // namespace lsgdr::predictor
