// The user's inputs as sets of columns, and the prior over which of them matter.
#pragma once

#include <vector>

#include "data/sample.h"
#include "lsgdr/adaptive.h"

namespace lsgdr::adaptive {

// options.inputs as whole numbers. Empty if each column is an input.
Indices InputOfColumn(const AdaptiveOptions& options);

class SupportPrior {
 public:
  SupportPrior() = default;
  // `covariance` is of the frame's columns, from `rows` independent rows. They were screened from
  // `searched` columns.
  SupportPrior(const AdaptiveOptions& options, const Frame& frame, const Matrix& covariance,
               double rows, Index searched);

  // The columns of each input.
  const std::vector<Indices>& inputs() const { return inputs_; }
  // The number of inputs, with those that were screened out.
  Index searched() const { return searched_; }
  // The inputs that have any of these columns, and all columns of some inputs. Both ascend.
  Indices InputsOf(const Indices& columns) const;
  Indices ColumnsOf(const Indices& inputs) const;
  Indices WholeInputs(const Indices& columns) const { return ColumnsOf(InputsOf(columns)); }

  // Inputs that are correlated with others tend to measure the same things, and to matter together.
  // That says nothing of an input that is correlated with none, so such inputs form a stratum of
  // their own, if there are both kinds.
  bool has_strata() const { return isolated_count_ > 0; }
  bool Isolated(Index input) const { return has_strata() && isolated_[input]; }
  // Whether these columns are known to be correlated with no others.
  bool Uncorrelated(const Indices& columns) const;

  // Minus twice the log prior probability of a set of inputs.
  double Cost(const Indices& inputs) const;

 private:
  std::vector<Indices> inputs_;
  Indices input_of_;
  std::vector<bool> isolated_;
  Index isolated_count_ = 0;
  Index searched_ = 0;  // Inputs, not columns.
};

}  // namespace lsgdr::adaptive
