// Using a fitted predictor.
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "data/table.h"
#include "familiarity/cloud.h"
#include "lsgdr/predictor.h"
#include "model/projection.h"
#include "predictor/count_distribution.h"
#include "predictor/distribution.h"
#include "predictor/inputs.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

using predictor::Conditional;
using predictor::Term;

// Enough for one row of 2,000 columns and 1,000 outputs.
constexpr Index kStackValues = 7016;

double* WideWorkspace(Index size) {
  thread_local std::vector<double> workspace;
  workspace.resize(std::max<std::size_t>(workspace.size(), size));
  return workspace.data();
}

double ExposureOf(const RowDetails& details, Index row) {
  return details.exposure.cols > 0 ? details.exposure(row) : 1;
}

void RequireFiniteResults(ConstMatrixView results, Index first_row) {
  for (Index i = 0; i < results.rows; ++i) {
    for (Index c = 0; c < results.cols; ++c) {
      Require(std::isfinite(results(i, c)), "Row ", first_row + i,
              " of X is so large that its prediction overflows.");
    }
  }
}

}  // namespace

struct Predictor::Parts {
  Parts(const Archive& part, Index features, Index classes, InputWarps warps)
      : inputs(part, features, warps), mean(part, inputs.count(), classes) {
    if (classes == 0 && part.Has("distribution.inputs"))
      distribution.emplace(part.Part("distribution."), mean, inputs.count());
    if (part.Has("counts.power")) counts.emplace(part.Part("counts."));
    if (part.Has("unknown_variances"))
      unknown_variances = part.Array("unknown_variances", features, mean.outputs()).cwiseMax(0);
    if (part.Has("sufficiency")) sufficiency = part.Number("sufficiency");
  }

  // Calls work(first row, standardised inputs, means, workspace) for a few rows at a time.
  template <typename Work>
  void ForEachBatch(const Table& x, const Work& work) const {
    alignas(64) std::array<double, kStackValues> stack;
    const Index per_row = inputs.count() + mean.outputs() + mean.workspace();
    const bool fits = per_row <= kStackValues;
    const Index step =
        fits ? std::min(kStackValues / per_row, Term::kMostColumns) : Term::kMostColumns;
    double* values = fits ? stack.data() : WideWorkspace(step * per_row);
    for (Index first = 0; first < x.rows(); first += step) {
      Eigen::Map<Matrix> standardised(values, inputs.count(), std::min(step, x.rows() - first));
      const MatrixView means =
          RowMajor(values + standardised.size(), standardised.cols(), mean.outputs());
      double* workspace = means.data + means.rows * means.cols;
      inputs.Read(x, first, standardised);
      mean.Write(ViewOf(standardised), workspace, means);
      RequireFiniteResults(means, first);
      work(first, ViewOf(standardised), means, workspace);
    }
  }

  void Check(const Table& x, const RowDetails& details) const {
    const auto [exposure, unknown] = details;
    Require(exposure.cols == 0 || counts,
            "exposure is given, but the model was not fitted to counts or amounts. Fit it with an "
            "exposure, or name their family.");
    Require(exposure.cols == 0 || (exposure.rows == x.rows() && exposure.cols == 1), "exposure is ",
            exposure.rows, " x ", exposure.cols, ", but must be ", x.rows(), " x 1 to match X.");
    for (Index i = 0; i < exposure.rows && exposure.cols > 0; ++i)
      Require(exposure(i) >= 0 && std::isfinite(exposure(i)), "exposure is ", exposure(i),
              " in row ", i, ", but must be finite and not negative.");
    Require(unknown.cols == 0 || (unknown.rows == x.rows() && unknown.cols == x.cols()),
            "unknown is ", unknown.rows, " x ", unknown.cols, ", but must have the shape of X.");
  }

  double UnknownVariance(ConstMatrixView unknown, Index row, Index output) const {
    double variance = 0;
    for (Index j = 0; j < unknown.cols; ++j) {
      if (unknown(row, j) == 0) continue;
      Require(unknown_variances.size() > 0, "Row ", row,
              " has an unseen label or a new gap, and the model was saved by a release that could "
              "not widen its intervals for that. Refit it.");
      variance += unknown_variances(j, output);
    }
    return variance;
  }

  using Reach = familiarity::Extrapolation::Reach;
  Reach ReachOf(ConstMatrixView standardised, Index column) const {
    return extrapolation ? extrapolation->At(standardised.data + column * standardised.col_stride)
                         : Reach();
  }
  double FarVariance(Reach reach, Index output, double value) const {
    return extrapolation ? extrapolation->Variance(reach, output, value) : 0;
  }

  // Calls work(row, output, conditional).
  template <typename Work>
  void ForEachConditional(const Table& x, const RowDetails& details, const Work& work) const {
    Require(mean.classes() == 0, "The model is a classifier, but a regressor is needed.");
    Check(x, details);
    if (const auto& law = counts) {
      return ForEachBatch(x, [&](Index first, ConstMatrixView standardised, MatrixView rates,
                                 double* /*workspace*/) {
        for (Index row = first; row < first + rates.rows; ++row)
          work(row, 0,
               law->At(rates(row - first), ExposureOf(details, row),
                       UnknownVariance(details.unknown, row, 0) +
                           FarVariance(ReachOf(standardised, row - first), 0, rates(row - first))));
      });
    }
    if (!distribution) {
      throw InvalidArgument(
          "The model was saved by a release that predicted only the mean. Refit it to get "
          "intervals, quantiles, standard deviations or densities.");
    }
    const predictor::Distribution& laws = *distribution;
    ForEachBatch(
        x, [&](Index first, ConstMatrixView standardised, MatrixView means, double* workspace) {
          Reach reach;
          const auto visit = [&](Index i, Index output, Conditional conditional) {
            if (output == 0) reach = ReachOf(standardised, i);
            conditional.AddVariance(UnknownVariance(details.unknown, first + i, output) +
                                    FarVariance(reach, output, conditional.mean));
            RequireFiniteResults(RowMajor(&conditional.scale, 1, 1), first + i);
            work(first + i, output, conditional);
          };
          laws.ForEach(standardised, means, workspace, std::cref(visit));
        });
  }

  predictor::Inputs inputs;
  predictor::Mean mean;
  std::optional<predictor::Distribution> distribution;
  std::optional<predictor::CountDistribution> counts;
  std::optional<familiarity::Extrapolation> extrapolation;
  Matrix unknown_variances;
  std::optional<double> sufficiency;
};

Predictor::Predictor(const Model& model) : Model(model) {
  Require<FormatError>(Has("predictor.blend"), "The model is of kind '", kind(),
                       "', but an SDR or kernel regressor or classifier is needed.");
  const Index classes = archive().Count("classes");
  const std::string task = classes > 0 ? "_classifier" : "_regressor";
  if (kind() != "kernel" + task && kind() != "active_subspace")
    RequireKind(archive(), "sdr" + task);
  const auto parts = std::make_shared<Parts>(archive().Part("predictor."), features(), classes,
                                             InputWarps(archive(), features()));
  if (Has("familiarity.limits")) {
    parts->extrapolation.emplace(archive().Part(familiarity::kPrefix), parts->inputs.count(),
                                 parts->mean.outputs());
  }
  parts_ = parts;
}

Index Predictor::classes() const { return parts_->mean.classes(); }

Index Predictor::outputs() const { return parts_->mean.outputs(); }

TargetFamily Predictor::family() const {
  const auto& counts = parts_->counts;
  return counts ? counts->family() : TargetFamily::kGaussian;
}

std::optional<double> Predictor::sufficiency() const { return parts_->sufficiency; }

void Predictor::Predict(const Table& x, MatrixView out, const RowDetails& details) const {
  RequireShapes(x, features(), out, outputs());
  parts_->Check(x, details);
  parts_->ForEachBatch(
      x, [&](Index first, ConstMatrixView /*x*/, MatrixView means, double* /*workspace*/) {
        for (Index i = 0; i < means.rows; ++i) {
          for (Index c = 0; c < means.cols; ++c)
            out(first + i, c) = means(i, c) * ExposureOf(details, first + i);
        }
      });
}

void Predictor::PredictQuantiles(const Table& x, ConstMatrixView levels, MatrixView out,
                                 const RowDetails& details) const {
  Require(levels.cols == 1 && levels.rows > 0, "quantiles is ", levels.rows, " x ", levels.cols,
          ", but must be one column with at least one level.");
  for (Index l = 0; l < levels.rows; ++l) {
    Require(levels(l) > 0 && levels(l) < 1, "quantiles holds ", levels(l),
            ", but levels must be above 0 and below 1.");
  }
  RequireShapes(x, features(), out, outputs() * levels.rows);
  parts_->ForEachConditional(x, details, [&](Index row, Index output, const auto& conditional) {
    for (Index l = 0; l < levels.rows; ++l)
      out(row, output * levels.rows + l) = conditional.Quantile(levels(l));
  });
  RequireFiniteResults(out, 0);
}

void Predictor::PredictInterval(const Table& x, double coverage, MatrixView out,
                                const RowDetails& details) const {
  const std::array<double, 2> levels{(1 - coverage) / 2, (1 + coverage) / 2};
  Require(coverage > 0 && levels[1] < 1, "coverage is ", coverage,
          ", but must be above 0 and below 1.");
  PredictQuantiles(x, ColumnMajor(levels.data(), 2), out, details);
}

void Predictor::PredictDeviation(const Table& x, MatrixView out, const RowDetails& details) const {
  RequireShapes(x, features(), out, outputs());
  parts_->ForEachConditional(x, details, [&](Index row, Index output, const auto& conditional) {
    out(row, output) = conditional.Deviation();
  });
  RequireFiniteResults(out, 0);
}

void Predictor::LogDensity(const Table& x, ConstMatrixView y, MatrixView out,
                           const RowDetails& details) const {
  RequireShapes(x, features(), out, outputs());
  Require(y.rows == x.rows() && y.cols == outputs(), "y is ", y.rows, " x ", y.cols,
          ", but must be ", x.rows(), " x ", outputs(), " to match X and the model.");
  for (Index row = 0; row < y.rows; ++row) RequireFiniteRow(y, row, "y", row);
  parts_->ForEachConditional(x, details, [&](Index row, Index output, const auto& conditional) {
    out(row, output) = conditional.LogDensity(y(row, output));
    Require(!std::isnan(out(row, output)), "Row ", row,
            " of X or y is so large that its density overflows.");
  });
}

void Predictor::Gradient(const Table& x, MatrixView out) const {
  Require(classes() == 0, "The model is a classifier, but a regressor is needed.");
  RequireShapes(x, features(), out, outputs() * features());
  const predictor::Inputs& inputs = parts_->inputs;
  const Index step = std::clamp<Index>((Index{1} << 18) / features(), 1, 64);
  Vector values(step * inputs.count());
  for (Index first = 0; first < x.rows(); first += step) {
    Eigen::Map<Matrix> standardised(values.data(), inputs.count(),
                                    std::min(step, x.rows() - first));
    inputs.Read(x, first, standardised);
    for (Index output = 0; output < outputs(); ++output) {
      const Matrix gradients = inputs.ToFeatures(parts_->mean.Gradients(standardised, output));
      for (Index i = 0; i < gradients.cols(); ++i) {
        for (Index j = 0; j < features(); ++j)
          out(first + i, output * features() + j) = gradients(j, i) * inputs.Slope(x, first + i, j);
      }
    }
  }
  RequireFiniteResults(out, 0);
}

}  // namespace lsgdr
