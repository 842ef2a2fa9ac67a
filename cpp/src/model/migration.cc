#include "model/migration.h"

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

}  // namespace

Archive Migrated(Archive model, std::uint32_t version) {
  if (version < 3) CodeTheFallbacks(model);
  if (version < 3) AddSchemaFromNotes(model);
  return model;
}

}  // namespace lsgdr
