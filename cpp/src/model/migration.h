// Brings the archive of a model from an earlier format to today's, so that one reader serves all.
#pragma once

#include <cstdint>

#include "archive/archive.h"

namespace lsgdr {

Archive Migrated(Archive model, std::uint32_t version);

}  // namespace lsgdr
