// A schema among a model's arrays.
#pragma once

#include "archive/archive.h"
#include "lsgdr/table_schema.h"

namespace lsgdr {

// What a model that holds no schema takes: numbers named x0, x1 and so on, with no gaps.
TableDescription NumberedColumns(Index count);

bool HasTableDescription(const Archive& model);
void WriteTableDescription(const TableDescription& table, Archive& model);
// It checks that the arrays hold a description. TableSchema checks that its parts agree.
TableDescription ReadTableDescription(const Archive& model);

}  // namespace lsgdr
