// Kernel regression and classification, on AdaptiveSDR's directions or on the inputs as they are.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "lsgdr/adaptive.h"
#include "lsgdr/data.h"
#include "lsgdr/model.h"

namespace lsgdr {

// Where the kernel measures distances.
enum class Metric : char {
  kAuto,     // A blend of the two below, weighted by held-out error.
  kReduced,  // Along the directions alone.
  kInputs,   // Along the inputs, each with a learned scale.
};

// The law of a regressor's y. The last three take the extra `exposure`, or else an exposure of 1.
enum class TargetFamily : char {
  kAuto,      // By the evidence. It sets gross outliers of y aside, which no named family does.
  kGaussian,  // The mean by least squares, with errors of any shape.
  kPoisson,
  kNegativeBinomial,
  kTweedie,  // Amounts that may be zero.
};

// Reduction and prediction in one fit. The model also converts to Projection and AdaptiveModel.
struct SdrPredictorOptions {
  Index components = kAuto;
  Metric metric = Metric::kAuto;
  // kAuto takes as many as lower the held-out error, up to 2048.
  Index centres = kAuto;
  std::uint64_t seed = 0;
  // These five are as in AdaptiveOptions.
  ConstMatrixView inputs = {};
  Loadings loadings = Loadings::kAuto;
  bool warp_inputs = false;
  Directions directions = Directions::kLinear;
  ConstMatrixView adjust_for = {};
  TargetFamily family = TargetFamily::kAuto;
};

// The same predictor with no reduction, to score another method's projection or as a baseline.
struct KernelPredictorOptions {
  // If false, the kernel has one width for all standardised inputs.
  bool learn_scales = true;
  Index centres = kAuto;
  std::uint64_t seed = 0;
  TargetFamily family = TargetFamily::kAuto;
  ConstMatrixView inputs = {};  // As in AdaptiveOptions.
};

// What else is known of the rows to be predicted. Each view is empty, or has a row for each of x's.
struct RowDetails {
  // One column, for a model of counts or amounts. Without it, y is that of an exposure of 1.
  ConstMatrixView exposure = {};
  // A column for each of x's: 1 where the value only stands in for one that the fit cannot know,
  // such as an unseen label. The law of y is then wider by what that column usually decides.
  ConstMatrixView unknown = {};
};

// A classifier if it was fitted to class codes, or else a regressor.
class LSGDR_EXPORT Predictor : public Model {
 public:
  explicit Predictor(const Model& model);

  // 0 for a regressor.
  Index classes() const;
  // The number of classes, or of columns of y.
  Index outputs() const;
  // A regressor's, which is never kAuto.
  TargetFamily family() const;

  // Writes the mean of each target, or the probability of each class: x.rows() x outputs(). It
  // runs on the calling thread, allocates nothing, gives a row the same bits alone as in a batch,
  // and throws InvalidArgument if x holds NaN or infinity. A model that reads more than 2,000
  // columns allocates one workspace for each thread, on first use.
  void Predict(const Table& x, MatrixView out, const RowDetails& details = {}) const;

  // The law of y at each row, for a regressor. With several targets it is that of each on its own.
  // These run as Predict does. For a model from a release that lacked them, they throw
  // InvalidArgument.
  //
  // `levels` is one column, above 0 and below 1. `out` has a column for each, target by target.
  void PredictQuantiles(const Table& x, ConstMatrixView levels, MatrixView out,
                        const RowDetails& details = {}) const;
  // The two quantiles with `coverage` between them and equal chances beyond.
  void PredictInterval(const Table& x, double coverage, MatrixView out,
                       const RowDetails& details = {}) const;
  // The standard deviation of y about Predict's value: x.rows() x outputs().
  void PredictDeviation(const Table& x, MatrixView out, const RowDetails& details = {}) const;
  // y and `out` are x.rows() x outputs(). For counts it is the logarithm of a probability.
  void LogDensity(const Table& x, ConstMatrixView y, MatrixView out,
                  const RowDetails& details = {}) const;

  // The gradient of a regressor's Predict: features() columns for each target. It allocates.
  void Gradient(const Table& x, MatrixView out) const;

  // The share of the model's held-out skill that the directions alone keep. Nothing if they were
  // not compared with other terms, or if the model has no skill.
  std::optional<double> sufficiency() const;

 private:
  struct Parts;
  std::shared_ptr<const Parts> parts_;
};

LSGDR_EXPORT Predictor Fit(const Data& data, const SdrPredictorOptions& options,
                           const Execution& execution = {});
LSGDR_EXPORT Predictor Fit(const Data& data, const KernelPredictorOptions& options,
                           const Execution& execution = {});

}  // namespace lsgdr
