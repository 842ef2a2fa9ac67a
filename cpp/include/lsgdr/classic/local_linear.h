// OPG and MAVE (Xia, Tong, Li and Zhu 2002; Xia 2007): linear fits around rows. They hold all rows
// in memory, and cost rows x centres a step.
#pragma once

#include "lsgdr/classic/options.h"

namespace lsgdr {

// What the directions must explain: all of p(y | x), as in dOPG and dMAVE, or only its mean.
enum class LocalTarget : char { kDensity, kMean };

struct LocalLinearOptions : ClassicOptions {
  LocalTarget target = LocalTarget::kDensity;
  // A multiple of the normal-reference bandwidth.
  double bandwidth = 1;
  // The most rows to fit around. The published methods use every row, at a quadratic cost.
  Index centres = 500;
};

struct OpgOptions : LocalLinearOptions {};
struct MaveOptions : LocalLinearOptions {};

LSGDR_EXPORT Projection Fit(const Data& data, const OpgOptions& options,
                            const Execution& execution = {});
LSGDR_EXPORT Projection Fit(const Data& data, const MaveOptions& options,
                            const Execution& execution = {});

}  // namespace lsgdr
