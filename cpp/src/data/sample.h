// Rows held in memory for tuning: all of the data, or a random part of long data.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "data/frame.h"
#include "data/pass.h"
#include "data/survey.h"

namespace lsgdr {

struct SampleOptions {
  Index most_rows = std::numeric_limits<Index>::max();
  Index least_rows = 5;  // Of distinct rows.
  std::uint64_t seed = 0;
  // Some of the survey's columns, ascending, in place of all of them.
  std::optional<Indices> columns;
  // If false, x is only centred.
  bool standardise = true;
  // If it has columns, x is the survey's standardised x times this, and the frame of x is plain.
  Matrix projection = {};
};

// The rows are in an order that depends on their values alone, by y first. Copies of a row are
// one row with their total weight, so that they never sit on both sides of a fold.
// x and numeric y are standardised, and the weights are positive with mean 1.
struct Sample : Rows {
  Frame frame;
  bool whole = true;          // Whether it holds all of the data.
  double effective_rows = 0;  // Of the sample: (sum of weights)^2 / sum of squared weights.
  Index total_rows = 0;       // These two are of all of the data.
  double total_effective_rows = 0;
};

// The rows taken depend on the seed and on their positions, not on the chunking.
Sample DrawSample(const Data& data, const Survey& survey, const SampleOptions& options,
                  Context& context);
// Surveys the data first.
Sample DrawSample(const Data& data, const SampleOptions& options, Context& context);

// Runs a pass over all of the data in the sample's frame, where the weights sum to total_rows.
// A whole sample stands in for the data, which is then not read again.
Archive SumRows(const Data& data, const Sample& sample, const Pass& pass, Archive plan,
                Context& context);

}  // namespace lsgdr
