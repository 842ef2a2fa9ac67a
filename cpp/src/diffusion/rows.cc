#include "diffusion/rows.h"

#include <cmath>

#include "data/far_rows.h"
#include "runtime/require.h"

namespace lsgdr::diffusion {
namespace {

// The chunk's weights, with zeros for its unlabelled rows.
Vector LabelledWeights(const Chunk& chunk, bool classes) {
  Require(chunk.y.rows == chunk.x.rows(), "y has ", chunk.y.rows, " rows, but X has ",
          chunk.x.rows(), ".");
  Vector weights = Vector::Zero(chunk.y.rows);
  for (Index i = 0; i < chunk.y.rows; ++i) {
    for (Index k = 0; k < chunk.y.cols; ++k) {
      if (std::isnan(chunk.y(i, k)) || (classes && chunk.y(i, k) == -1)) continue;
      weights(i) = chunk.weights.cols == 0 ? 1.0 : chunk.weights(i);
    }
  }
  return weights;
}

}  // namespace

Data WithoutTarget(const Data& data) {
  Require(static_cast<bool>(data.reader()),
          "The rows are on a cluster, but a diffusion map needs them in memory or in chunks.");
  return Data::FromChunks({data.schema().features, 0, 0}, [&data](const Data::Visit& visit) {
    data.reader()([&](const Chunk& chunk) { visit({chunk.x, {}, chunk.weights}); });
  });
}

DistinctRows::DistinctRows(const Data& unlabelled, bool standardise, Context& context) {
  SampleOptions sampling;
  sampling.standardise = standardise;
  const Survey survey = SurveyData(unlabelled, sampling.least_rows, context);
  Sample sample = DrawSample(unlabelled, survey, sampling, context);
  // Every row needs its coordinates, so none can be set aside.
  if (const FarRows far(unlabelled, survey, sample, context); !far.empty()) {
    const FlaggedCell cell = far.Describe().cells[0];
    throw InvalidArgument(Join("X has ", cell.value, " in row ", cell.row, ", column ", cell.column,
                               ", so far beyond all others of its column that it would hide them. "
                               "Correct such values, or put the column on a logarithmic scale."));
  }
  frame = sample.frame;
  if (!standardise) {
    // One unit for all columns keeps squares from overflowing. A power of two changes no digits.
    frame.scale.setConstant(std::exp2(std::ilogb(survey.frame.scale.maxCoeff())));
    sample.x /= frame.scale(0);
  }
  // The sample keeps the copies of rows that are equal by chance, side by side.
  Indices distinct;
  for (Index i = 0; i < sample.count(); ++i) {
    if (i > 0 && sample.x.row(i) == sample.x.row(distinct.back())) {
      sample.weights(distinct.back()) += sample.weights(i);
    } else {
      distinct.push_back(i);
    }
  }
  points = TakeColumns(sample.x.transpose(), distinct);
  weights = TakeRows(sample.weights, distinct);
}

GradientLearningModel LearnGradient(const Data& data, const Frame& frame,
                                    GradientLearningOptions options, Context& context) {
  RequireTarget(data);
  Schema schema = data.schema();
  Frame units = IdentityFrame(schema);
  units.columns = frame.columns;
  units.mean = frame.mean;
  units.scale = frame.scale;
  schema.features = frame.scale.size();
  const Data labelled = Data::FromChunks(schema, [&](const Data::Visit& visit) {
    data.reader()([&](const Chunk& chunk) {
      const Vector weights = LabelledWeights(chunk, schema.classes > 0);
      ForEachBlock({chunk.x, chunk.y, ViewOf(weights)}, units, schema.classes,
                   [&](const Block& block) {
                     visit({ViewOf(block.x), ViewOf(block.y), ViewOf(block.weights)});
                   });
    });
  });
  options.standardise = false;
  options.components = 1;
  try {
    return Fit(labelled, options, context.Nested());
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(Join("Cannot learn the gradient from the labelled rows. ", error.what()));
  }
}

}  // namespace lsgdr::diffusion
