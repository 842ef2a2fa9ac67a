// Before format 3, Python described a model's table in JSON notes.
#pragma once

#include "archive/archive.h"

namespace lsgdr {

// Adds the schema that the notes describe, if they describe one.
void AddSchemaFromNotes(Archive& model);

}  // namespace lsgdr
