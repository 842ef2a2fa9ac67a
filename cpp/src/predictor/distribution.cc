#include "predictor/distribution.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>

#include "runtime/require.h"
#include "statistics/weighted.h"

namespace lsgdr::predictor {
namespace {

constexpr Index kMostDirections = 12;
constexpr Index kMostSpreadInputs = kMostCovariates - kOwnCovariates - kMostDirections;
// A held-out mean that varies less than this mostly mirrors its own row's y.
constexpr double kLeastMeanSpread = 0.05;
// A scaled error has about this mean square. Tails that give it more hardly widen its intervals.
constexpr double kMostShapeSquare = 1.5;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

std::string TargetPrefix(Index output) { return "target" + std::to_string(output) + "."; }

// The step of the even grid on which all values lie, or 0.
double LatticeStep(Vector values) {
  constexpr double kRounding = 1e-9;
  constexpr double kFinest = 1e-4;
  std::sort(values.begin(), values.end());
  const Eigen::ArrayXd gaps = values.tail(values.size() - 1) - values.head(values.size() - 1);
  const double step = (gaps > kRounding).select(gaps, kInfinity).minCoeff();
  const bool has_ties = (gaps <= kRounding).any();
  return has_ties && step > kFinest && std::isfinite(step) &&
                 (gaps / step - (gaps / step).round()).abs().maxCoeff() < 1e-3
             ? step
             : 0;
}

Archive FitTarget(const Problem& problem, Index t, const Vector& held_out, Matrix covariates) {
  const Frame& frame = problem.sample.frame;
  const double centre = frame.y_mean(frame.y_columns[t]);
  const auto values = problem.targets.col(t);
  // Values on a grid are spread over their cells, or the density would gather in spikes.
  // That is not needed where the errors are far smaller than a cell, unless the values are counts.
  Vector errors = problem.checked_targets.col(t) - held_out;
  double step = LatticeStep(values);
  const bool counts = std::abs(step * frame.y_scale(t) - 1) < 1e-6;
  if (!counts && errors.cwiseAbs2().dot(problem.checked_shares) < std::pow(step / 10, 2)) step = 0;
  Random random(problem.seed, 0xd17e);
  for (double& error : errors) error += step * (random.Uniform() - 0.5);
  const bool varies =
      WeightedMoments(held_out, problem.checked_shares).deviation > kLeastMeanSpread;
  covariates.col(kMeanCovariate) = (varies ? 1 : 0) * held_out;
  FittedSpread spread = FitSpread(problem, errors, covariates);
  Archive archive = std::move(spread.archive);
  archive.SetPart("shape.",
                  FitShape(problem, errors.cwiseQuotient(spread.held_out_scales), spread.ranks));
  archive.SetNumber("centre", centre);
  archive.SetNumber("unit", frame.y_scale(t));
  archive.SetNumber("step", step * frame.y_scale(t));
  const Eigen::ArrayXd above_zero = values.array() + centre / frame.y_scale(t);
  if (above_zero.minCoeff() > -1e-9) archive.SetNumber("least", 0);
  // Whole numbers have whole quantiles.
  const double first = centre + frame.y_scale(t) * values(0);
  if (counts && std::abs(first - std::round(first)) < 1e-6) archive.SetCount("whole", 1);
  return archive;
}

}  // namespace

double Conditional::Quantile(double level) const {
  const double quantile = mean + scale * law.Quantile(level);
  return std::max(whole ? std::round(quantile) : quantile, least);
}

void Conditional::AddVariance(double variance) {
  if (variance > 0 && scale > 0)
    scale = std::sqrt(scale * scale + variance / std::min(law.MeanSquare(), kMostShapeSquare));
}

double Conditional::Deviation() const {
  if (scale == 0) return 0;
  // Spreading values over their cells added step^2 / 12.
  const double square = law.MeanSquare();
  return scale * std::sqrt(std::max(square - std::pow(step / scale, 2) / 12, square / 16));
}

double Conditional::LogDensity(double y) const {
  if (scale == 0) return std::abs(y - mean) <= 1e-12 * std::abs(mean) ? kInfinity : -kInfinity;
  if (step > 0) {
    const double cell =
        law.Below((y - mean + step / 2) / scale) - law.Below((y - mean - step / 2) / scale);
    if (cell > 1e-9) return std::log(cell / step);
  }
  return law.LogDensity((y - mean) / scale) - std::log(scale);
}

Archive Distribution::Fit(const Problem& problem, const Blend& blend, const Trials& trials,
                          const Mean& mean) {
  const Matrix x = TakeRows(problem.sample.x, problem.checked);
  Matrix directions(x.cols(), std::min(trials.directions.rows(), kMostDirections));
  if (directions.cols() > 0) directions = trials.directions.topRows(directions.cols()).transpose();
  const auto given = static_cast<Index>(trials.inputs.size());
  const Indices inputs = given <= kMostSpreadInputs ? trials.inputs : Indices();
  const Archive doubt = Doubt::Plan(problem, blend);
  Matrix covariates(x.rows(),
                    kOwnCovariates + directions.cols() + static_cast<Index>(inputs.size()));
  covariates.col(kDoubtCovariate) = Doubt(doubt, mean).HeldOut(problem, blend);
  covariates.middleCols(kOwnCovariates, directions.cols()) = Multiply(x, directions);
  covariates.rightCols(static_cast<Index>(inputs.size())) = TakeColumns(x, inputs);
  std::vector<Archive> targets(problem.targets.cols());
  problem.context.ParallelFor(problem.targets.cols(), [&](Index t) {
    targets[t] = FitTarget(problem, t, blend.held_out.col(t), covariates);
  });
  Archive archive;
  archive.SetPart("doubt.", doubt);
  archive.Set("directions", directions);
  archive.SetIndices("inputs", inputs);
  for (std::size_t t = 0; t < targets.size(); ++t)
    archive.SetPart(TargetPrefix(problem.sample.frame.y_columns[t]), targets[t]);
  return archive;
}

Distribution::Distribution(const Archive& archive, const Mean& mean, Index inputs)
    : doubt_(archive.Part("doubt."), mean),
      directions_(archive.Array("directions", inputs)),
      inputs_(archive.IndicesBelow("inputs", inputs)),
      targets_(mean.outputs()) {
  const Index covariates = kOwnCovariates + directions_.cols() + static_cast<Index>(inputs_.size());
  Require<FormatError>(covariates <= kMostCovariates, "The model's spread has ", covariates,
                       " covariates, but may have at most ", kMostCovariates, ".");
  for (Index output = 0; output < mean.outputs(); ++output) {
    const Archive part = archive.Part(TargetPrefix(output));
    if (part.arrays().empty()) continue;
    targets_[output] =
        Target{Spread(part, covariates), Shape(part.Part("shape."), covariates),
               part.Number("centre"),    part.Number("unit"),
               part.Number("step"),      part.Has("least") ? part.Number("least") : -kInfinity,
               part.Has("whole")};
  }
}

Covariates Distribution::CovariatesAt(ConstMatrixView x, Index column) const {
  Covariates covariates =
      Covariates::Zero(kOwnCovariates + directions_.cols() + static_cast<Index>(inputs_.size()));
  Index next = kOwnCovariates;
  for (const auto direction : directions_.colwise()) {
    for (Index j = 0; j < x.rows; ++j) covariates(next) += direction(j) * x(j, column);
    ++next;
  }
  for (const Index j : inputs_) covariates(next++) = x(j, column);
  return covariates;
}

void Distribution::ForEach(ConstMatrixView x, ConstMatrixView means, double* workspace,
                           const Visit& visit) const {
  std::array<double, Term::kMostColumns> doubts{};
  doubt_.Write(x, workspace, doubts.data());
  for (Index i = 0; i < x.cols; ++i) {
    const Covariates shared = CovariatesAt(x, i);
    for (Index c = 0; c < means.cols; ++c) {
      const std::optional<Target>& target = targets_[c];
      if (!target) {
        visit(i, c, {means(i, c), 0, 0, -kInfinity, false, ErrorLaw(Grid::Ones())});
        continue;
      }
      Covariates own = shared;
      own.head(kOwnCovariates) << doubts[i], (means(i, c) - target->centre) / target->unit;
      const double scale = target->unit * target->spread.ScaleAndRank(own);
      visit(
          i, c,
          {means(i, c), scale, target->step, target->least, target->whole, target->shape.At(own)});
    }
  }
}

Matrix Distribution::NoiseScales(const Matrix& x, const Matrix& means) const {
  Matrix scales = 0 * means;
  for (Index i = 0; i < x.cols(); ++i) {
    const Covariates shared = CovariatesAt(ViewOf(x), i);
    for (Index c = 0; c < means.cols(); ++c) {
      const std::optional<Target>& target = targets_[c];
      if (!target) continue;
      Covariates own = shared;
      own(kMeanCovariate) = (means(i, c) - target->centre) / target->unit;
      scales(i, c) = target->unit * target->spread.ScaleAndRank(own);
    }
  }
  return scales;
}

}  // namespace lsgdr::predictor
