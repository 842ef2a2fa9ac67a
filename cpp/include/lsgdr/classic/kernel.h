// Methods with Gaussian kernels on both x and y. They hold all rows in memory, and cost rows x
// centres^2 a step.
#pragma once

#include "lsgdr/classic/options.h"

namespace lsgdr {

// Gradient-based kernel dimension reduction (Fukumizu and Leng 2014).
struct GkdrOptions : ClassicOptions {
  // The rank of the kernel matrix. The published method has full rank, at a cubic cost.
  Index centres = 500;
  // The width on whitened x, and the penalty. 0 chooses from the data.
  double sigma = 0;
  double epsilon = 0;
  // In standard deviations of y. 0 takes the median distance between targets that differ.
  double sigma_y = 0;
};

// Least-squares dimension reduction (Suzuki and Sugiyama 2013).
struct LsdrOptions : ClassicOptions {
  Index centres = 100;
  // The first two are gKDR's and DR's directions, and the rest are random.
  Index starts = 3;
};

LSGDR_EXPORT Projection Fit(const Data& data, const GkdrOptions& options,
                            const Execution& execution = {});
LSGDR_EXPORT Projection Fit(const Data& data, const LsdrOptions& options,
                            const Execution& execution = {});

}  // namespace lsgdr
