// A pass adds up something over all rows. It is described by plain data, so the same code serves
// rows in memory, in chunks and on other machines.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include "archive/archive.h"
#include "data/blocks.h"
#include "data/frame.h"
#include "lsgdr/data.h"
#include "runtime/context.h"

namespace lsgdr {

// Define each pass as a constant at namespace scope, which registers it under its name:
//   const Pass kMyPass("method.step", Pass::Make<MySums>);
// MySums(const Archive& plan) is made once for many blocks and may keep workspaces and references
// into the plan. Its Add(const Block&, Archive& sums) adds to sums.Sum(...).
class Pass {
 public:
  using Add = std::function<void(const Block& block, Archive& sums)>;
  using Factory = Add (*)(const Archive& plan);
  using Merge = void (*)(Archive& earlier, const Archive& later);

  template <typename Sums>
  static Add Make(const Archive& plan) {
    return [state = std::make_shared<Sums>(plan)](const Block& block, Archive& sums) {
      state->Add(block, sums);
    };
  }
  // Adds arrays of the same name.
  static void AddArrays(Archive& earlier, const Archive& later);

  Pass(const char* name, Factory factory, Merge merge = AddArrays) noexcept;
  static const Pass& Named(const std::string& name);

  const char* const name;
  const Factory factory;
  const Merge merge;

 private:
  const Pass* const previous_;
};

// A plan with an entry of this name reads x through Block::Times and AddTransposeTimes alone, so
// sparse rows stay sparse.
inline constexpr const char* kProductsOnly = "pass.products_only";

// The sums over all rows, the same bits for any number of threads. If `rows` is positive, it
// reports progress and throws unless the data still has that many rows of positive weight.
Archive SumRows(const Data& data, const Frame& frame, Index rows, const Pass& pass, Archive plan,
                Context& context);

// The same rows as passes see them after one of the RowEdits. These keep the context's reference.
Data EditedData(const Data& data, const Schema& schema, const char* edit, const Matrix& values,
                Context& context);
Data WarpedData(const Data& data, const Matrix& warps, Context& context);
Data WithUnitExposure(const Data& data, Context& context);
Data RatesOf(const Data& data, Context& context);

// The number of rows that went into the sums.
Index RowsIn(const Archive& sums);

// A frame that changes nothing.
Frame IdentityFrame(const Schema& schema);

}  // namespace lsgdr
