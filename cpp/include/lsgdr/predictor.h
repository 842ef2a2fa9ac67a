// Kernel regression and classification, on AdaptiveSDR's directions or on the inputs as they are.
#pragma once

#include <cstdint>
#include <memory>

#include "lsgdr/data.h"
#include "lsgdr/model.h"

namespace lsgdr {

// Where the kernel measures distances.
enum class Metric : char {
  kAuto,     // A blend of the two below, weighted by held-out error.
  kReduced,  // Along the directions alone.
  kInputs,   // Along the inputs, each with a learned scale.
};

// Reduction and prediction in one fit. The model also converts to Projection and AdaptiveModel.
struct SdrPredictorOptions {
  Index components = kAuto;
  Metric metric = Metric::kAuto;
  // kAuto takes as many as lower the held-out error, up to 1024.
  Index centres = kAuto;
  std::uint64_t seed = 0;
};

// The same predictor with no reduction, to score another method's projection or as a baseline.
struct KernelPredictorOptions {
  // If false, the kernel has one width for all standardised inputs.
  bool learn_scales = true;
  Index centres = kAuto;
  std::uint64_t seed = 0;
};

// A classifier if it was fitted to class codes, or else a regressor.
class LSGDR_EXPORT Predictor : public Model {
 public:
  explicit Predictor(const Model& model);

  // 0 for a regressor.
  Index classes() const;
  // The number of classes, or of columns of y.
  Index outputs() const;

  // Writes the mean of each target, or the probability of each class: x.rows() x outputs(). It
  // runs on the calling thread, allocates nothing, gives a row the same bits alone as in a batch,
  // and throws InvalidArgument if x holds NaN or infinity. A model that reads more than 2,000
  // columns allocates one workspace for each thread, on first use.
  void Predict(const Table& x, MatrixView out) const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

LSGDR_EXPORT Predictor Fit(const Data& data, const SdrPredictorOptions& options,
                           const Execution& execution = {});
LSGDR_EXPORT Predictor Fit(const Data& data, const KernelPredictorOptions& options,
                           const Execution& execution = {});

}  // namespace lsgdr
