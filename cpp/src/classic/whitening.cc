#include "classic/whitening.h"

#include <algorithm>
#include <utility>

#include "model/projection.h"
#include "runtime/require.h"

namespace lsgdr::classic {

Sample CheckAndSample(const Method& method, const Data& data, const ClassicOptions& options,
                      Index most_rows, Context& context) {
  RequireTarget(data);
  const Index features = data.schema().features;
  RequireComponents(options.components, features);
  Require(features <= method.most_features, "X has ", features, " columns, but ", method.name,
          " takes at most ", method.most_features, ". Use AdaptiveSDR for wide data.");
  SampleOptions sampling;
  sampling.most_rows = most_rows;
  sampling.seed = options.seed;
  Sample sample = DrawSample(data, sampling, context);
  Require(sample.effective_rows >= 2, "Too few rows: sample_weight or copies leave the worth of ",
          sample.effective_rows, " rows, but at least 2 are needed.");
  return sample;
}

Whitening::Whitening(const Sample& sample, const Matrix& covariance)
    : frame_(sample.frame),
      map_(Whitener(covariance)),
      truncated_(map_.cols() >= sample.total_rows - 1) {
  // Whitened in full, so few rows would all be equally far apart, and would fit any y exactly.
  if (truncated_) map_ = map_.leftCols(sample.total_rows / 2).eval();
}

Projection Whitening::Finish(const Method& method, const Spectrum& spectrum, Index components,
                             const Archive& details) const {
  const Index found = std::min(components, rank());
  const Matrix directions = Multiply(map_, spectrum.vectors.leftCols(found));
  const Vector eigenvalues = spectrum.values.cwiseMax(0);
  Archive model = NewModel(method.kind, frame_.mean.size());
  SetProjection(model, frame_, directions, components, eigenvalues,
                Multiply(directions.cwiseAbs2(), eigenvalues.head(found)));
  model.SetCount("rank", rank());
  model.SetCount("truncated", truncated_ ? 1 : 0);
  model.SetPart("", details);
  return Projection(Model(std::move(model)));
}

}  // namespace lsgdr::classic
