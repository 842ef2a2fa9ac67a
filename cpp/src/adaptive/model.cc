#include "archive/archive.h"
#include "lsgdr/adaptive.h"

namespace lsgdr {

AdaptiveModel::AdaptiveModel(const Model& model) : Projection(model) {
  const Archive& stored = archive();
  stored.Count("dimension", 0, dimension());
  // Older models have only the dimension.
  const auto plausible = [&](const char* name) {
    return stored.Count(stored.Has(name) ? name : "dimension", 0, features());
  };
  summary_ = {stored.Count("dependent", 0, 1) == 1,
              stored.Number("dependence_p_value"),
              ViewOf(stored.Array("dimension_scores", Archive::kAny, 1)),
              ViewOf(stored.Array("support", features(), 1)),
              ViewOf(stored.Array("p_values", features(), 1)),
              ViewOf(stored.Array("standard_errors", dimension(), features())),
              ending(),
              plausible("least_dimension"),
              plausible("most_dimension"),
              stored.Has("dense") && stored.Count("dense", 0, 1) == 1};
}

}  // namespace lsgdr
