#include "model/migration.h"

#include <algorithm>
#include <limits>
#include <sstream>
#include <string>

#include "model/ending.h"
#include "schema/earlier_notes.h"

namespace lsgdr {
namespace {

// Version 2 kept the sentences alone.
void CodeTheFallbacks(Archive& model) {
  if (!model.Has("fallbacks")) return;
  std::istringstream sentences(model.Text("fallbacks"));
  model.Erase("fallbacks");
  for (std::string sentence; std::getline(sentences, sentence);) Record(model, {"other", sentence});
}

// Later versions have more kernels and more terms, which an earlier model gives no share.
void Lengthen(Archive& model, const std::string& name, Index rows) {
  if (!model.Has(name)) return;
  const Matrix earlier = model.Array(name, Archive::kAny, 1);
  model.Erase(name);
  model.Sum(name, std::max(rows, earlier.rows())).topRows(earlier.rows()) = earlier;
}

void CompleteThePredictor(Archive& model) {
  if (!model.Has("predictor.intercepts")) return;
  for (const char* term : {"reduced", "selected", "inputs"})
    Lengthen(model, std::string("predictor.") + term + ".amplitudes", 4);
  Lengthen(model, "predictor.blend", 7);
  model.Set("predictor.least", Vector::Constant(model.Array("predictor.intercepts").rows(),
                                                std::numeric_limits<double>::lowest()));
}

}  // namespace

Archive Migrated(Archive model, std::uint32_t version) {
  if (version < 3) CodeTheFallbacks(model);
  if (version < 3) AddSchemaFromNotes(model);
  if (version < 3) CompleteThePredictor(model);
  return model;
}

}  // namespace lsgdr
