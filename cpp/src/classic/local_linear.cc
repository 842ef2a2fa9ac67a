// OPG and MAVE: the order in which they take the steps of LocalFits.
#include "lsgdr/classic/local_linear.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "classic/local_fits.h"
#include "classic/responses.h"
#include "classic/scorer.h"
#include "linalg/interrupt.h"
#include "model/ending.h"
#include "runtime/require.h"

namespace lsgdr {
namespace classic {
namespace {

constexpr Index kMostLocalFeatures = 200;
constexpr Index kMostMaveLoadings = 4000;
constexpr int kSoftSteps = 2;
constexpr int kMostSteps = 6;
constexpr int kStepsOnAllRows = 2;
// A last step of a tenth of a radian says that the directions have not settled.
constexpr double kNotableMove = 0.01;
// The descent serves every k, with the responses that suit this one.
constexpr Index kCoarseDirections = 4;

// A start for each number of directions, from `most` down to `least`. The kernel first narrows
// smoothly along the directions that matter, and then drops the others one at a time.
std::map<Index, Spectrum> Descend(const LocalFits& fits, Index rank, Index most, Index least,
                                  Context& context) {
  Spectrum spectrum = fits.OpgStep(Matrix::Identity(rank, rank), static_cast<double>(rank));
  for (int step = 0; step < kSoftSteps; ++step) {
    const Vector variances =
        (spectrum.values.cwiseMax(1e-300) / std::max(spectrum.values(0), 1e-300)).array().pow(0.25);
    const double dimension = variances.sum() * variances.sum() / variances.squaredNorm();
    const Vector scales = (variances * dimension / variances.sum()).cwiseSqrt();
    spectrum = fits.OpgStep(spectrum.vectors * scales.asDiagonal(), dimension);
  }
  std::map<Index, Spectrum> starts;
  for (Index k = most; k >= least; --k) {
    starts[k] = spectrum;
    if (k > least && k < rank) {
      spectrum = fits.OpgStep(spectrum.vectors.leftCols(k), static_cast<double>(k));
    }
    context.Progress(static_cast<double>(most - k + 1) / static_cast<double>(most - least + 1));
  }
  return starts;
}

// Repeats a step until the leading k directions settle. Returns how far the last one moved them, as
// a sum of squared sines.
double Iterate(const LocalFits& fits, Spectrum& spectrum, Index k, bool mave, int most_steps) {
  double moved = 0;
  for (int step = 0; step < most_steps; ++step) {
    const Matrix before = spectrum.vectors.leftCols(k);
    spectrum = mave && k < before.rows() ? fits.MaveStep(before)
                                         : fits.OpgStep(before, static_cast<double>(k));
    const double kept = Multiply(before.transpose(), spectrum.vectors.leftCols(k)).squaredNorm();
    moved = static_cast<double>(k) - kept;
    if (moved < 1e-5) break;
  }
  return moved;
}

void CheckOptions(const LocalLinearOptions& options, const Schema& schema, bool mave) {
  Require(options.bandwidth >= 0.01 && options.bandwidth <= 100, "bandwidth is ", options.bandwidth,
          ", but must be from 0.01 to 100.");
  const Index k = options.components;
  Require(!mave || k >= schema.features || k <= kMostMaveLoadings / schema.features,
          "n_components is ", k, " with ", schema.features, " columns, but MAVE takes at most ",
          kMostMaveLoadings, " loadings. Use OPG.");
}

// A kernel on more directions reaches further, so it cannot resolve y as finely.
Matrix Responses(const Rows& rows, LocalTarget target, Index k) {
  if (target == LocalTarget::kMean) return MeanResponses(rows);
  return DensityResponses(rows, 0.55 * std::sqrt(static_cast<double>(k)));
}

Projection FitLocal(const Method& method, bool mave, const Data& source,
                    const LocalLinearOptions& options, const Execution& execution) {
  CheckOptions(options, source.schema(), mave);
  Context context(execution);
  const Interruptible interruptible(context);
  const WhitenedData data = WhitenedData::Load(method, source, options, options.centres, context);
  const Index rank = data.whitening.rank();
  const auto fits = [&](const Rows& rows, Matrix responses, double neighbours = 1) {
    RequireMemory(static_cast<double>(std::min(options.centres, rows.count())) *
                      static_cast<double>(rank * ((mave ? 3 * rank : 0) + responses.cols())),
                  "n_centers=", options.centres, " with ", rank, " inputs");
    Random random(options.seed);
    return LocalFits(rows, std::move(responses), Thin(rows, options.centres, random),
                     {options.bandwidth, neighbours}, context);
  };

  const bool automatic = options.components == kAuto;
  Index k = automatic ? 1 : std::min(options.components, rank);
  const Matrix coarse = Responses(data.tuning, options.target, kCoarseDirections);
  context.Stage(data.thinned() ? 0.15 : 0.5);
  std::map<Index, Spectrum> found = Descend(fits(data.tuning, coarse, 2), rank,
                                            std::max(k, std::min(rank, kMostChosen)), k, context);
  std::map<Index, double> moved;
  const auto refine = [&](Index count) -> Matrix {
    const LocalFits fine = fits(data.tuning, Responses(data.tuning, options.target, count));
    Spectrum& spectrum = found.at(count);
    moved[count] = Iterate(fine, spectrum, count, false, mave ? 2 : kMostSteps);
    if (mave) moved[count] = Iterate(fine, spectrum, count, true, kMostSteps);
    return spectrum.vectors.leftCols(count);
  };
  context.Stage(data.thinned() ? 0.3 : 1);
  Archive details;
  if (automatic) {
    k = SubspaceScorer(data.tuning, coarse, options.seed, context).ChooseDimension(refine, details);
  } else {
    refine(k);
  }

  Spectrum& spectrum = found.at(k);
  if (data.thinned()) {
    context.Stage(1);
    const LocalFits all = fits(data.all, Responses(data.all, options.target, k));
    for (int step = 1; step <= kStepsOnAllRows; ++step) {
      moved[k] = Iterate(all, spectrum, k, mave, 1);
      context.Progress(static_cast<double>(step) / kStepsOnAllRows);
    }
  }
  RecordConvergence(details, moved[k] < kNotableMove);
  return data.whitening.Finish(method, spectrum, automatic ? k : options.components, details);
}

}  // namespace
}  // namespace classic

Projection Fit(const Data& data, const OpgOptions& options, const Execution& execution) {
  return classic::FitLocal({"opg", "OPG", classic::kMostLocalFeatures}, false, data, options,
                           execution);
}

Projection Fit(const Data& data, const MaveOptions& options, const Execution& execution) {
  return classic::FitLocal({"mave", "MAVE", classic::kMostLocalFeatures}, true, data, options,
                           execution);
}

}  // namespace lsgdr
