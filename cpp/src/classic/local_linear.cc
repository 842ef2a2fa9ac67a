// OPG and MAVE: the order in which they take the steps of LocalFits.
#include "lsgdr/classic/local_linear.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "classic/judge.h"
#include "classic/knob.h"
#include "classic/local_fits.h"
#include "classic/responses.h"
#include "runtime/require.h"

namespace lsgdr {
namespace classic {
namespace {

constexpr Index kMostFeatures = 200;
constexpr Index kMostMaveLoadings = 4000;
constexpr int kLongDataSteps = 2;

// A start for each number of directions, from `most` down to `least`. The kernel first narrows
// smoothly along the directions that matter, and then drops the others one at a time.
std::map<Index, Spectrum> Descend(const LocalFits& fits, Index rank, Index most, Index least,
                                  Context& context) {
  Spectrum spectrum = fits.OpgStep(Matrix::Identity(rank, rank), static_cast<double>(rank));
  for (int step = 0; step < Knob("SOFT", 3); ++step) {
    const Vector variances =
        (spectrum.values.cwiseMax(1e-300) / std::max(spectrum.values(0), 1e-300))
            .array()
            .pow(Knob("SP", 0.5));
    const double dimension = variances.sum() * variances.sum() / variances.squaredNorm();
    const Vector scales = (variances * dimension / variances.sum()).cwiseSqrt();
    spectrum = fits.OpgStep(spectrum.vectors * scales.asDiagonal(), dimension);
  }
  std::map<Index, Spectrum> starts;
  for (Index k = most; k >= least; --k) {
    for (int r = 0; r < Knob("KPATH", 1); ++r)
      if (k < rank) spectrum = fits.OpgStep(spectrum.vectors.leftCols(k), static_cast<double>(k));
    starts[k] = spectrum;
    context.Progress(static_cast<double>(most - k + 1) / static_cast<double>(most - least + 1));
  }
  return starts;
}

// Repeats a step until the leading k directions settle.
Spectrum Iterate(const LocalFits& fits, Spectrum spectrum, Index k, bool mave, int most_steps) {
  for (int step = 0; step < most_steps; ++step) {
    const Matrix before = spectrum.vectors.leftCols(k);
    spectrum = mave && k < before.rows() ? fits.MaveStep(before)
                                         : fits.OpgStep(before, static_cast<double>(k));
    const double kept = Multiply(before.transpose(), spectrum.vectors.leftCols(k)).squaredNorm();
    if (static_cast<double>(k) - kept < Knob("TOL", 1e-5)) break;
  }
  return spectrum;
}

void CheckOptions(const LocalLinearOptions& options, const Schema& schema, bool mave) {
  Require(options.bandwidth >= 0.01 && options.bandwidth <= 100, "bandwidth is ", options.bandwidth,
          ", but must be from 0.01 to 100.");
  RequireCentres(options.centres, 0, 0);
  const Index k = options.components;
  Require(!mave || k >= schema.features || k <= kMostMaveLoadings / schema.features,
          "n_components is ", k, " with ", schema.features, " columns, but MAVE takes at most ",
          kMostMaveLoadings, " loadings. Use OPG.");
}

Projection FitLocal(const Method& method, bool mave, const Data& source,
                    const LocalLinearOptions& options, const Execution& execution) {
  CheckOptions(options, source.schema(), mave);
  Context context(execution);
  const WhitenedData data = WhitenedData::Load(method, source, options, context);
  const Index rank = data.whitening.rank();
  const auto describe = options.target == LocalTarget::kMean ? MeanResponses : DensityResponses;
  const Matrix responses = describe(data.tuning);
  RequireMemory(static_cast<double>(std::min(options.centres, data.all.count())) *
                    static_cast<double>(rank * (mave ? 3 * rank : 0) + rank * responses.cols()),
                "n_centers=", options.centres, " with ", rank, " inputs");
  Random random(options.seed);
  const LocalFits fits(data.tuning, responses, data.tuning.Thin(options.centres, random),
                       options.bandwidth, context);

  const bool automatic = options.components == kAuto;
  Index k = automatic ? 1 : std::min(options.components, rank);
  context.Stage(data.thinned() ? 0.15 : 0.5);
  std::map<Index, Spectrum> found =
      Descend(fits, rank, std::max(k, std::min(rank, kMostChosen)), k, context);
  const auto refine = [&](Index count) -> Matrix {
    Spectrum& spectrum = found.at(count);
    spectrum = Iterate(fits, std::move(spectrum), count, false, Knob("OSTEPS", 4));
    if (mave) spectrum = Iterate(fits, std::move(spectrum), count, true, Knob("MSTEPS", 6));
    return spectrum.vectors.leftCols(count);
  };
  context.Stage(data.thinned() ? 0.3 : 1);
  Archive details;
  if (automatic) {
    k = Judge(data.tuning, responses, options.seed, context).ChooseDimension(refine, details);
  } else {
    refine(k);
  }

  Spectrum& spectrum = found.at(k);
  if (data.thinned()) {
    context.Stage(1);
    const LocalFits all(data.all, describe(data.all), data.all.Thin(options.centres, random),
                        options.bandwidth, context);
    for (int step = 1; step <= kLongDataSteps; ++step) {
      spectrum = Iterate(all, std::move(spectrum), k, mave, 1);
      context.Progress(static_cast<double>(step) / kLongDataSteps);
    }
  }
  return data.whitening.Finish(method, spectrum, automatic ? k : options.components, details);
}

}  // namespace
}  // namespace classic

Projection Fit(const Data& data, const OpgOptions& options, const Execution& execution) {
  return classic::FitLocal({"opg", "OPG", classic::kMostFeatures}, false, data, options, execution);
}

Projection Fit(const Data& data, const MaveOptions& options, const Execution& execution) {
  return classic::FitLocal({"mave", "MAVE", classic::kMostFeatures}, true, data, options,
                           execution);
}

}  // namespace lsgdr
