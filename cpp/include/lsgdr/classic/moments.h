// Methods that need only moments of x. They take data of any length, in chunks or on a cluster.
#pragma once

#include "lsgdr/classic/options.h"

namespace lsgdr {

// Sliced inverse regression (Li 1991). Slices never split tied targets, and each class is a slice.
struct SirOptions : ClassicOptions {
  Index slices = 10;
};

// Sliced average variance estimation (Cook 2000).
struct SaveOptions : ClassicOptions {
  Index slices = 5;
};

// Directional regression (Li and Wang 2007).
struct DrOptions : ClassicOptions {
  Index slices = 5;
};

// Principal Hessian directions (Li 1992).
struct PhdOptions : ClassicOptions {
  // Whether to take y's linear regression on x out of it first.
  bool residuals = false;
};

LSGDR_EXPORT Projection Fit(const Data& data, const SirOptions& options,
                            const Execution& execution = {});
LSGDR_EXPORT Projection Fit(const Data& data, const SaveOptions& options,
                            const Execution& execution = {});
LSGDR_EXPORT Projection Fit(const Data& data, const DrOptions& options,
                            const Execution& execution = {});
LSGDR_EXPORT Projection Fit(const Data& data, const PhdOptions& options,
                            const Execution& execution = {});

}  // namespace lsgdr
