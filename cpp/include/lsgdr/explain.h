// Why a model predicts what it does: each input's contribution to a row's prediction.
#pragma once

#include <memory>

#include "lsgdr/model.h"

namespace lsgdr {

// Contributions are Shapley values against the model's background rows, estimated along a fixed set
// of orders of the inputs. With expected_values() they sum to what is explained: a regressor's
// mean, the logarithm of a rate of counts or amounts, a class's log odds, or a survival risk.
//
// Immutable: copies share their contents, and any number of threads may use one at once.
class LSGDR_EXPORT Explainer {
 public:
  // For a Predictor or a SurvivalModel. Throws InvalidArgument if it holds no background.
  //
  // `inputs` is one column with a number from 0 for each feature, and features of one number act as
  // one: the indicators of a category, or a band of a spectrum. If it is empty, the inputs are the
  // columns of the model's TableSchema.
  explicit Explainer(const Model& model, ConstMatrixView inputs = {});
  // False for other kinds of model, and for those saved by a release that kept no background.
  static bool Suits(const Model& model);

  Index inputs() const;
  // One for each target or class. Two classes have one, for the log odds of the second.
  Index outputs() const;
  // outputs() x 1: the mean over the background.
  ConstMatrixView expected_values() const;

  // `out` is x.rows() x (outputs() * inputs()), output by output. It runs on the calling thread,
  // gives a row the same bits alone as in a batch, and throws InvalidArgument if x holds NaN or
  // infinity. It allocates, and a row takes as long as some thousands of predictions.
  void Explain(const Table& x, MatrixView out) const;
  // Likewise for one row of x, and an `out` of one row.
  void ExplainRow(const Table& x, Index row, MatrixView out) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

}  // namespace lsgdr
