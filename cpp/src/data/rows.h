// Rows in memory: a block of a pass, the tuning sample, a fold.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <string>

#include "data/frame.h"
#include "lsgdr/data.h"

namespace lsgdr {

// Blocks, samples and passes carry every extra in this table, and know nothing else about them.
struct ExtraKind {
  const char* name;
  ConstMatrixView Extras::* view;
  bool Schema::* declared;
  bool per_input;  // A column for each of x's, or else one column.
};
inline constexpr std::array<ExtraKind, 6> kExtraKinds{
    {{"group", &Extras::group, &Schema::group, false},
     {"event", &Extras::event, &Schema::event, false},
     {"gradient", &Extras::gradient, &Schema::gradient, true},
     {"exposure", &Extras::exposure, &Schema::exposure, false},
     {"treatment", &Extras::treatment, &Schema::treatment, false},
     {"propensity", &Extras::propensity, &Schema::propensity, false}}};

// Class codes, censored times and counts keep their values, and other targets are standardised.
inline bool StandardisesTarget(const Schema& schema) {
  return schema.classes == 0 && !schema.event && !schema.exposure;
}

// By name. They stay in the caller's units.
using ExtraColumns = std::map<std::string, Matrix, std::less<>>;

struct Rows {
  Index count() const { return weights.size(); }
  // (sum of weights)^2 / sum of squared weights.
  double effective() const { return weights.sum() * weights.sum() / weights.squaredNorm(); }
  Schema schema() const;

  Rows Take(const Indices& rows) const;
  ExtraColumns ExtrasOf(Index first_row, Index rows) const;
  // These rows as data in their own right. They must outlive it.
  Data AsData() const;

  // As one matrix, [y, x, extras, weight], and back again for some of its rows.
  Matrix Pack() const;
  static Rows Unpack(const Matrix& packed, const Indices& rows, const Frame& frame, Index classes);
  static Index PackedColumns(const Frame& frame);

  Matrix x;
  Matrix y;  // Numbers, or class codes.
  Vector weights;
  Index classes = 0;  // 0 for numbers. A class may have no rows.
  ExtraColumns extras = {};
};

// From the extra "group", numbered in the order of their first rows. Empty without it.
Indices GroupsOf(const Rows& rows);

}  // namespace lsgdr
