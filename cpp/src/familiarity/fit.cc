#include "familiarity/fit.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/input_warps.h"
#include "familiarity/background.h"
#include "familiarity/cloud.h"
#include "linalg/symmetric.h"
#include "selection/folds.h"
#include "statistics/groups.h"
#include "statistics/levels.h"

namespace lsgdr::familiarity {
namespace {

// The cloud has as many rows and axes as these numbers of values allow, within limits.
constexpr Index kCloudValues = Index{1} << 19;
constexpr Index kLeastCloudRows = 200;
constexpr Index kMostCloudRows = 2000;
constexpr Index kAxisValues = Index{1} << 15;
constexpr Index kLeastAxes = 2;
constexpr Index kRowsPerAxis = 3;
constexpr Index kCloudFolds = 5;
// Of a standardised input. Less is rounding.
constexpr double kLeastVariance = 1e-9;
// Each distance's unit is this quantile, so that the two flag about as many rows.
constexpr double kUnitShare = 0.9;
// The share of held-out rows whose remoteness is usual.
constexpr double kUsualShare = 0.995;
// An input's outer piece holds this share of the rows. A step of that piece's width past its end
// makes y unsure by so many times the standard deviation that the input gives it.
constexpr double kOuterShare = 0.25;
constexpr double kOuterDoubt = 3;
constexpr double kLeastOuterWidth = 0.1;
// A fit that leaves less than this share of y's variance has found a law, and is doubted the less.
constexpr double kLawfulShare = 0.04;
// From the top, each level that is kept has this many times the rows beyond it as the last.
constexpr double kLevelRatio = 1.04;
// With more features, the background is their mean alone.
constexpr Index kMostBackgroundFeatures = 512;
// The importance of a column that has none, beside 1 for the mean one, as the background is chosen.
constexpr double kLeastImportance = 0.1;

// By subspace iteration from random mixtures of the rows.
Axes FitAxes(Matrix x, const Vector& weights, Index count, Random random) {
  const Vector shares = weights / weights.sum();
  Axes axes{Multiply(x.transpose(), shares), Matrix(0, x.cols()), Vector()};
  if (count == 0) return axes;
  x = shares.cwiseSqrt().asDiagonal() * (x.rowwise() - axes.centre.transpose());
  Matrix scores(x.rows(), count);
  for (double& score : scores.reshaped()) score = random.Uniform() - 0.5;
  Matrix basis;
  for (int step = 0; step < 2; ++step) {
    basis = Orthonormalise(Multiply(x.transpose(), Orthonormalise(scores)));
    scores = Multiply(x, basis);
  }
  const Spectrum spectrum(Gram(scores.transpose()));
  count = (spectrum.values.array() > kLeastVariance).count();
  axes.directions = Multiply(basis, spectrum.vectors.leftCols(count)).transpose();
  axes.variances = spectrum.values.head(count);
  return axes;
}

// Conformal p-values, in which each of `units` independent rows or groups counts once.
void StoreTails(const Levels& held_out, double units, Archive& part) {
  const Index count = held_out.values.size();
  Indices kept;
  for (Index beyond = 0; beyond < count;
       beyond = 1 + static_cast<Index>(kLevelRatio * static_cast<double>(beyond)))
    kept.insert(kept.begin(), count - 1 - beyond);
  Vector tails = Vector::Ones(static_cast<Index>(kept.size()) + 1);
  for (Index l = 1; l < tails.size(); ++l) {
    const double above = held_out.shares.tail(count - 1 - kept[l - 1]).sum();
    tails(l) = std::min((1 + units * above) / (1 + units), 1.0);
  }
  part.Set("levels", TakeRows(held_out.values, kept));
  part.Set("tails", tails);
}

Archive FitCloud(const Rows& rows, Random& random, Context& context) {
  const Index inputs = std::max<Index>(rows.x.cols(), 1);
  const Index count = std::min({rows.x.cols(), rows.count() / kRowsPerAxis,
                                std::clamp(kAxisValues / inputs, kLeastAxes, kMostAxes)});
  Indices groups = GroupsOf(rows);
  if (CountGroups(groups, rows.count()) < 2) groups.clear();
  const std::vector<Indices> folds =
      MakeFolds(groups, rows.count(), std::min(kCloudFolds, rows.count()), random);
  Archive part;
  Matrix distances(rows.count(), 2);
  context.ParallelFor(static_cast<Index>(folds.size()), [&](Index f) {
    const Indices others = OtherRows(rows.count(), folds[f]);
    const Axes axes =
        FitAxes(TakeRows(rows.x, others), TakeRows(rows.weights, others), count, random);
    // Axes of all rows would have smaller variances than those that the distances are known for.
    if (f == 0) axes.Write(part);
    for (const Index row : folds[f]) {
      const Vector point = rows.x.row(row);
      const auto [along, off] = axes.Of(point.data());
      distances.row(row) << along, off;
    }
  });
  const double least = kLeastVariance * static_cast<double>(inputs);
  const Distances units{
      std::max(Levels(distances.col(0), rows.weights).Quantile(kUnitShare), least),
      std::max(Levels(distances.col(1), rows.weights).Quantile(kUnitShare), least)};
  Vector remoteness(rows.count());
  for (Index i = 0; i < rows.count(); ++i)
    remoteness(i) = Remoteness({distances(i, 0), distances(i, 1)}, units);
  const Matrix sums = groups.empty() ? Matrix(rows.weights) : GroupSums(rows.weights, groups);

  part.SetNumber("unit_along", units.along);
  part.SetNumber("unit_off", units.off);
  const Levels held_out(remoteness, rows.weights);
  part.SetNumber("usual", std::max(held_out.Quantile(kUsualShare), 1.0));
  StoreTails(held_out, sums.sum() * sums.sum() / sums.squaredNorm(), part);
  return part;
}

// Writes standardised rows to their features' columns of `out`. Whole numbers come back exactly.
void WriteFeatures(const TrainingRows& rows, const Matrix& x, Matrix& out) {
  const Frame& frame = rows.sample.frame;
  for (Index j = 0; j < static_cast<Index>(rows.columns.size()); ++j) {
    for (Index i = 0; i < x.rows(); ++i) {
      const double value = frame.mean(frame.columns[j]) + frame.scale(j) * x(i, j);
      const bool whole = std::abs(value - std::round(value)) < 1e-12 * frame.scale(j);
      out(i, rows.columns[j]) = whole ? std::round(value) : value;
    }
  }
}

// Takes rows from after the model's warps to before them.
Matrix Unwarped(Matrix x, const Archive& model) {
  Matrix table = ToEigen(InputWarps(model, x.cols()).table());
  if (table.rows() > 0) {
    table.col(1).swap(table.col(2));
    InputWarps(ViewOf(table)).Apply(Range(x.cols()), x);
  }
  return x.cwiseMax(std::numeric_limits<double>::lowest())
      .cwiseMin(std::numeric_limits<double>::max());
}

// Two rows: the least and the most of each input, each moved out by a typical gap between values.
Matrix Ends(const Rows& rows) {
  Matrix ends(2, rows.x.cols());
  ends << rows.x.colwise().minCoeff(), rows.x.colwise().maxCoeff();
  const Matrix gaps = (ends.row(1) - ends.row(0)) / static_cast<double>(rows.count());
  ends.row(0) -= gaps;
  ends.row(1) += gaps;
  return ends;
}

Matrix Ranges(const TrainingRows& rows, const Matrix& ends) {
  const Frame& frame = rows.survey.frame;
  // No value of a column outside the sample is farther out than this. A constant one is not read.
  const Vector reach = frame.Expand(std::sqrt(rows.survey.effective_rows) * frame.scale,
                                    std::numeric_limits<double>::infinity());
  Matrix ranges(2, reach.size());
  ranges << (frame.mean - reach).transpose(), (frame.mean + reach).transpose();
  WriteFeatures(rows, ends, ranges);
  return ranges;
}

void StoreLimits(const TrainingRows& rows, const Rows& some, const Matrix& ends, double unexplained,
                 Archive& part) {
  Matrix limits = Matrix::Zero(ends.cols(), kLimitParts);
  limits.leftCols(2) = ends.transpose();
  // Inputs that give more than y's variance move together, and their effects cancel. So they are
  // scaled to give y's variance, and then count by the share of their effects that is left.
  const double cancelling = std::max(rows.importances.sum(), 1.0);
  const Vector variances = TakeRows(rows.importances, rows.columns) / (cancelling * cancelling) *
                           std::clamp(unexplained / kLawfulShare, 0.0, 1.0);
  for (Index j = 0; j < variances.size(); ++j) {
    const Levels levels(some.x.col(j), some.weights);
    const auto rate = [&](double width) {
      return variances(j) * std::pow(kOuterDoubt / std::max(width, kLeastOuterWidth), 2);
    };
    limits(j, kBelowRate) = rate(levels.Quantile(kOuterShare) - limits(j, kLeast));
    limits(j, kAboveRate) = rate(limits(j, kMost) - levels.Quantile(1 - kOuterShare));
  }
  const Frame& frame = rows.sample.frame;
  Matrix targets = Matrix::Zero(frame.y_mean.size(), 2);
  targets.col(0) = frame.y_mean;
  for (Index t = 0; t < frame.y_scale.size(); ++t)
    targets(frame.y_columns[t], 1) = frame.y_scale(t);
  part.Set("limits", limits);
  part.Set("targets", targets);
}

void StoreBackground(const TrainingRows& rows, Random& random, Archive& model) {
  Matrix x = rows.survey.frame.mean.transpose();
  Vector weights = Vector::Ones(1);
  if (x.cols() <= kMostBackgroundFeatures && rows.columns == rows.survey.frame.columns) {
    const Vector importances = TakeRows(rows.importances, rows.columns);
    const Vector emphasis =
        (importances.array() / (importances.mean() + 1e-300) + kLeastImportance).sqrt();
    const Rows few = rows.may_be_kept ? TypicalRows(rows.sample, emphasis, random)
                                      : ImaginedRows(rows.sample, random);
    x = x.replicate(few.count(), 1).eval();
    WriteFeatures(rows, few.x, x);
    weights = few.weights / few.weights.sum();
  }
  model.Set(kBackgroundRows, Unwarped(x, model));
  model.Set(kBackgroundWeights, weights);
}

}  // namespace

void Remember(const TrainingRows& rows, Context& context, Archive& model) {
  Random random(rows.seed, 0xc10d);
  const Index count = std::clamp(kCloudValues / std::max<Index>(rows.sample.x.cols(), 1),
                                 kLeastCloudRows, kMostCloudRows);
  const Rows some = rows.sample.Take(random.Subset(rows.sample.count(), count));
  Archive part = FitCloud(some, random, context);
  const Matrix ends = Ends(rows.sample);
  if (model.Has("predictor.unknown_variances"))
    StoreLimits(rows, some, ends, model.Number("predictor.unexplained"), part);
  model.SetPart(kPrefix, part);
  model.Set(kRanges, Unwarped(Ranges(rows, ends), model).transpose());
  StoreBackground(rows, random, model);
}

}  // namespace lsgdr::familiarity
