#include "data/rows.h"

#include <unordered_map>

namespace lsgdr {
namespace {

// 0 if the frame does not carry it.
Index ColumnsOf(const ExtraKind& kind, const Frame& frame) {
  if (frame.extras.count(kind.name) == 0) return 0;
  return kind.per_input ? frame.scale.size() : 1;
}

}  // namespace

Schema Rows::schema() const {
  Schema schema{x.cols(), y.cols(), classes};
  for (const ExtraKind& kind : kExtraKinds) schema.*kind.declared = extras.count(kind.name) > 0;
  return schema;
}

Rows Rows::Take(const Indices& rows) const {
  Rows part{TakeRows(x, rows), TakeRows(y, rows), TakeRows(weights, rows), classes};
  for (const auto& [name, values] : extras) part.extras[name] = TakeRows(values, rows);
  return part;
}

ExtraColumns Rows::ExtrasOf(Index first_row, Index rows) const {
  ExtraColumns part;
  for (const auto& [name, values] : extras) part[name] = values.middleRows(first_row, rows);
  return part;
}

Data Rows::AsData() const {
  Extras views;
  for (const ExtraKind& kind : kExtraKinds) {
    const auto found = extras.find(kind.name);
    if (found != extras.end()) views.*kind.view = ViewOf(found->second);
  }
  return {ViewOf(x), Target(ViewOf(y), classes), ViewOf(weights), views};
}

Matrix Rows::Pack() const {
  Index next = y.cols() + x.cols();
  Index columns = next + 1;
  for (const auto& extra : extras) columns += extra.second.cols();
  Matrix packed(count(), columns);
  packed.leftCols(y.cols()) = y;
  packed.middleCols(y.cols(), x.cols()) = x;
  for (const ExtraKind& kind : kExtraKinds) {
    const auto found = extras.find(kind.name);
    if (found == extras.end()) continue;
    packed.middleCols(next, found->second.cols()) = found->second;
    next += found->second.cols();
  }
  packed.rightCols(1) = weights;
  return packed;
}

Rows Rows::Unpack(const Matrix& packed, const Indices& rows, const Frame& frame, Index classes) {
  Index next = 0;
  const auto take = [&](Index columns) {
    next += columns;
    return TakeRows(packed.middleCols(next - columns, columns), rows);
  };
  Rows unpacked;
  unpacked.y = take(frame.y_scale.size());
  unpacked.x = take(frame.scale.size());
  for (const ExtraKind& kind : kExtraKinds) {
    if (frame.extras.count(kind.name) > 0)
      unpacked.extras[kind.name] = take(ColumnsOf(kind, frame));
  }
  unpacked.weights = take(1);
  unpacked.classes = classes;
  return unpacked;
}

Index Rows::PackedColumns(const Frame& frame) {
  Index columns = frame.y_scale.size() + frame.scale.size() + 1;
  for (const ExtraKind& kind : kExtraKinds) columns += ColumnsOf(kind, frame);
  return columns;
}

Indices GroupsOf(const Rows& rows) {
  const auto found = rows.extras.find("group");
  if (found == rows.extras.end()) return {};
  const Matrix& codes = found->second;
  std::unordered_map<double, Index> numbers;
  Indices groups(codes.size());
  for (Index i = 0; i < codes.size(); ++i)
    groups[i] = numbers.emplace(codes(i), static_cast<Index>(numbers.size())).first->second;
  return groups;
}

}  // namespace lsgdr
