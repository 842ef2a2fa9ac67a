#include "lsgdr/data.h"

#include <utility>

#include "data/rows.h"
#include "runtime/require.h"

namespace lsgdr {

Data::Data(Schema schema, Reader reader, Cluster cluster)
    : schema_(schema), reader_(std::move(reader)), cluster_(std::move(cluster)) {
  Require(reader_ || cluster_, "The source of rows is an empty function, but must be callable.");
  Require(schema.features >= 1, "X has ", schema.features, " columns, but must have at least 1.");
  Require(
      schema.targets >= 0 && schema.classes >= 0 && (schema.classes == 0 || schema.targets == 1),
      "y has ", schema.targets, " columns and ", schema.classes,
      " classes, but neither may be negative, and class codes take one column.");
}

Data::Data(Table x, Target y, ConstMatrixView weights, const Extras& extras)
    : Data(
          {x.cols(), y.values.cols, y.classes},
          [chunk = Chunk{x, y.values, weights, extras}](const Visit& visit) { visit(chunk); },
          nullptr) {
  for (const ExtraKind& kind : kExtraKinds) schema_.*kind.declared = (extras.*kind.view).cols > 0;
}

Data Data::FromChunks(Schema schema, Reader reader) { return {schema, std::move(reader), nullptr}; }

Data Data::FromCluster(Schema schema, Cluster cluster) {
  return {schema, nullptr, std::move(cluster)};
}

}  // namespace lsgdr
