// AdaptiveSDR: directions from the gradients of a kernel model of p(y | x) whose metric is learned.
// It also drops inputs that do not matter, chooses the number of directions and tests for
// dependence.
#pragma once

#include <cstdint>
#include <string_view>

#include "lsgdr/data.h"
#include "lsgdr/model.h"

namespace lsgdr {

// What to expect of the loadings.
enum class Loadings : char {
  kAuto,    // Whichever of the two below has more evidence.
  kSparse,  // Few inputs matter. Wide data is screened.
  kDense,   // All inputs matter a little, and their loadings are shrunk.
};

// What an index is made of.
enum class Directions : char {
  kLinear,  // A loading for each input.
  kCurved,  // A curve for each input.
};

struct AdaptiveOptions {
  Index components = kAuto;
  Index centres = 100;
  // If false, no input is dropped, except by the screening of wide data.
  bool select_inputs = true;
  // Longer data is searched on a random sample of this size. The estimate still uses every row.
  Index tuning_rows = 10000;
  std::uint64_t seed = 0;
  // features x 1: for each column of x, the number of the input that it belongs to, from 0 on.
  // The columns of one input, such as the indicators of a category, are selected and tested
  // together. If empty, each column is an input.
  ConstMatrixView inputs = {};
  Loadings loadings = Loadings::kAuto;
  // Whether to learn an increasing function of each input together with the directions.
  bool warp_inputs = false;
  Directions directions = Directions::kLinear;
  // One column of columns of x, which get a flexible term of their own and no loading. Directions,
  // tests and importances are then of what the other inputs add.
  ConstMatrixView adjust_for = {};
};

// The columns of AdaptiveSummary::adjusted_effects.
enum EffectField : char {
  kEffectColumn,    // Of x.
  kEffectResponse,  // The column of y, or the class that is set against the rest.
  kEffectEstimate,  // For a rise of 1 in the column.
  kEffectLower,     // The ends of its 95% interval.
  kEffectUpper,
  kEffectPValue,
  kEffectFields,
};

// The evidence for the directions.
struct AdaptiveSummary {
  // Whether y depends on x. If it does not and `components` was kAuto, the model has one
  // direction, which is zero.
  bool dependent = false;
  double dependence_p_value = 1;
  // Row k is the criterion for k directions, from k = 0. The lowest is best.
  ConstMatrixView dimension_scores;
  ConstMatrixView support;          // features x 1: 1 for an input in use, or else 0.
  ConstMatrixView p_values;         // features x 1.
  ConstMatrixView standard_errors;  // Of components(), and of its shape.
  Ending ending = {};
  // The fewest and the most directions that the evidence leaves plausible, as far as the search
  // went. They differ where k is in doubt.
  Index least_dimension = 0;
  Index most_dimension = 0;
  bool dense = false;  // Whether the loadings were shrunk rather than selected.
  // features x 1: the least false discovery rate at which an input is a finding. This and the next
  // are empty in a model of release 0.1.
  ConstMatrixView q_values = {};
  // The standard error of each dimension score's gap to the best with any directions.
  ConstMatrixView dimension_errors = {};
  // A row for each response and each column of `adjust_for` that varies.
  ConstMatrixView adjusted_effects = {};
  // What they are: "difference", "odds ratio", "rate ratio" or "hazard ratio".
  std::string_view effect = {};
  // A line for each fit that the search made, in order: its start, law, number of directions,
  // number of columns and score, with tabs between them.
  std::string_view trace = {};
};

class LSGDR_EXPORT AdaptiveModel : public Projection {
 public:
  explicit AdaptiveModel(const Model& model);

  const AdaptiveSummary& summary() const { return summary_; }

 private:
  AdaptiveSummary summary_;
};

LSGDR_EXPORT AdaptiveModel Fit(const Data& data, const AdaptiveOptions& options,
                               const Execution& execution = {});

}  // namespace lsgdr
