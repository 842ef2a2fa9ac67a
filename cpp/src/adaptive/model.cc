#include <algorithm>

#include "archive/archive.h"
#include "lsgdr/adaptive.h"
#include "runtime/require.h"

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
  if (stored.Has("q_values")) summary_.q_values = ViewOf(stored.Array("q_values", features(), 1));
  if (stored.Has("dimension_errors"))
    summary_.dimension_errors =
        ViewOf(stored.Array("dimension_errors", summary_.dimension_scores.rows, 1));
  if (stored.Has("trace")) summary_.trace = stored.Text("trace");
  if (!stored.Has("adjusted_effects")) return;
  const Matrix& effects = stored.Array("adjusted_effects", Archive::kAny, kEffectFields);
  const Index responses = std::max(stored.Count("classes"), stored.Count("responses"));
  for (const auto effect : effects.rowwise()) {
    Require<FormatError>(effect.head(kEffectEstimate).minCoeff() >= 0 &&
                             effect(kEffectColumn) < static_cast<double>(features()) &&
                             effect(kEffectResponse) < static_cast<double>(responses),
                         "The model has an effect of a column or on a response that it lacks.");
  }
  summary_.adjusted_effects = ViewOf(effects);
  summary_.effect = stored.Text("effect");
}

}  // namespace lsgdr
