#include "explain/players.h"

#include <algorithm>
#include <cmath>

#include "lsgdr/table_schema.h"
#include "runtime/require.h"

namespace lsgdr::explain {
namespace {

// A number may be skipped, for a column that is left out, but a wild one must not claim memory.
constexpr double kMostSkipped = 1e6;

}  // namespace

std::vector<Indices> FeaturesOfInputs(const Model& model, ConstMatrixView inputs) {
  std::vector<Indices> features;
  if (inputs.rows == 0) {
    const TableSchema schema = TableSchema::Of(model);
    for (Index column = 0; column < schema.columns(); ++column)
      features.push_back(Range(schema.column(column).features(), schema.first_feature(column)));
    return features;
  }
  Require(inputs.rows == model.features() && inputs.cols == 1, "inputs is ", inputs.rows, " x ",
          inputs.cols, ", but must be ", model.features(), " x 1 to match the model.");
  const double most = static_cast<double>(inputs.rows) + kMostSkipped;
  for (Index j = 0; j < inputs.rows; ++j) {
    Require(inputs(j) >= 0 && inputs(j) <= most && inputs(j) == std::floor(inputs(j)),
            "inputs holds ", inputs(j), ", but must hold whole numbers from 0 to ", most, ".");
    const auto input = static_cast<std::size_t>(inputs(j));
    features.resize(std::max(features.size(), input + 1));
    features[input].push_back(j);
  }
  return features;
}

void RequireKept(const Model& model, bool holds, const char* purpose) {
  Require(model.kind() == "sdr_survival" ||
              (model.Has("predictor.blend") && model.kind() != "active_subspace"),
          "The model is of kind '", model.kind(),
          "', but a regressor, a classifier or a survival model is needed to ", purpose, ".");
  Require(holds,
          "The model was saved by a release that kept no summary of the training rows. Refit it "
          "to ",
          purpose, ".");
}

}  // namespace lsgdr::explain
