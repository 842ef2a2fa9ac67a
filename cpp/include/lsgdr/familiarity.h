// Whether new rows are like those that a model was fitted to.
#pragma once

#include <memory>
#include <optional>

#include "lsgdr/model.h"

namespace lsgdr {

// Immutable: copies share their contents, and any number of threads may use one at once. Its
// methods run on the calling thread, and throw InvalidArgument if x holds NaN or infinity.
class LSGDR_EXPORT Familiarity {
 public:
  // For a Predictor or a SurvivalModel. Throws InvalidArgument if it holds no summary of its rows.
  // `inputs` is as for Explainer.
  explicit Familiarity(const Model& model, ConstMatrixView inputs = {});
  // False for other kinds of model, and for those saved by a release that kept no such summary.
  static bool Suits(const Model& model);

  Index inputs() const;

  // x.rows() x 1: the chance that a fresh row of the training kind lies as far out, along the
  // training rows' main axes or off them.
  void PValues(const Table& x, MatrixView out) const;
  // x.rows() x inputs(): each input's share of the blame, by how much nearer the row would come if
  // one of its features alone were mended. A row's shares sum to 1, or are all 0.
  void Blame(const Table& x, MatrixView out) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

// The first cell that lies beyond its column's training range by more than three times that range's
// width. Nothing if there is none, or if Familiarity does not suit the model. Of sparse rows, only
// the stored cells are looked at. It reads x once, and allocates nothing.
LSGDR_EXPORT std::optional<FlaggedCell> FindFarCell(const Model& model, const Table& x);

}  // namespace lsgdr
