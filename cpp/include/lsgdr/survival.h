// Survival curves for censored times. The data has the times as y, and the extra `event`.
// AdaptiveOptions takes the same data, and gives the directions alone.
#pragma once

#include <cstdint>
#include <memory>

#include "lsgdr/data.h"
#include "lsgdr/predictor.h"

namespace lsgdr {

struct SurvivalOptions {
  Index components = kAuto;
  // The curves follow the directions, or the inputs, or blend both by their held-out likelihood.
  Metric metric = Metric::kAuto;
  std::uint64_t seed = 0;
  // These three are as in AdaptiveOptions.
  ConstMatrixView inputs = {};
  Directions directions = Directions::kLinear;
  ConstMatrixView adjust_for = {};
};

// It also converts to AdaptiveModel. Both predictions run on the calling thread, give a row the
// same bits alone as in a batch, and throw InvalidArgument if x holds NaN or infinity.
class LSGDR_EXPORT SurvivalModel : public Projection {
 public:
  explicit SurvivalModel(const Model& model);

  // The directions' part in the blend, from 0 to 1.
  double reduced_share() const;
  // One column, ascending: the times at which the curves fall.
  ConstMatrixView event_times() const;

  // Each row's risk, x.rows() x 1: the chance of its event by the time of a typical event.
  void Predict(const Table& x, MatrixView out) const;
  // The chance that the event comes after each of `times`, a column: x.rows() x times.rows. Past
  // the last event time the curves stay level.
  void PredictSurvival(const Table& x, ConstMatrixView times, MatrixView out) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

LSGDR_EXPORT SurvivalModel Fit(const Data& data, const SurvivalOptions& options,
                               const Execution& execution = {});

// Columns of equal length. An empty `weights` means equal weights.
struct FollowUp {
  ConstMatrixView times;
  ConstMatrixView events;
  ConstMatrixView weights = {};
};

// Harrell's concordance: of the pairs in which one row is known to have had its event first, the
// share in which that row has the higher risk. Equal risks count half.
LSGDR_EXPORT double Concordance(const FollowUp& rows, ConstMatrixView risks);

// The Kaplan-Meier estimate of the chance that the event comes after each of `times`.
LSGDR_EXPORT void KaplanMeier(const FollowUp& rows, ConstMatrixView times, MatrixView out);

}  // namespace lsgdr
