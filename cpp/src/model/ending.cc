#include "model/ending.h"

namespace lsgdr {

void RecordConvergence(Archive& model, bool converged) {
  if (!converged || !model.Has("converged")) model.SetCount("converged", converged ? 1 : 0);
}

void RecordFallback(Archive& model, const std::string& sentence) {
  if (sentence.empty()) return;
  model.SetText("fallbacks",
                model.Has("fallbacks") ? model.Text("fallbacks") + "\n" + sentence : sentence);
}

}  // namespace lsgdr
