// The two views of partly labelled data: all rows without y, and the labelled rows with it.
#pragma once

#include "data/frame.h"
#include "lsgdr/diffusion.h"
#include "runtime/context.h"

namespace lsgdr::diffusion {

// The result refers to `data`.
Data WithoutTarget(const Data& data);

// The distinct rows as columns, in an order that depends on their values alone.
struct DistinctRows {
  DistinctRows(const Data& unlabelled, bool standardise, Context& context);

  Frame frame;
  Matrix points;
  Vector weights;
};

// Learns from the labelled rows, in the frame's columns and units.
GradientLearningModel LearnGradient(const Data& data, const Frame& frame,
                                    GradientLearningOptions options, Context& context);

}  // namespace lsgdr::diffusion
