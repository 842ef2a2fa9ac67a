// The two ways from inputs to survival curves, which a model blends.
#pragma once

#include "lsgdr/adaptive.h"
#include "runtime/context.h"
#include "target/censored_law.h"
#include "target/stored_link.h"

namespace lsgdr::survival {

// By the link that AdaptiveSDR fitted to its directions.
class ReducedCurves {
 public:
  explicit ReducedCurves(const Model& reduction);

  // The chance of outliving each time, from the output of Projection::Transform.
  Matrix At(const Matrix& projections, const Vector& times) const;
  const EventTimes& times() const { return law_->times(); }

 private:
  StoredLink stored_;
  std::shared_ptr<const CensoredLaw> law_;
};

// By a law whose latents are smooth in the inputs: a trend, a curve in each one's rank, and a
// Gaussian kernel on all ranks, each shrunk as far as the evidence says. Real tables often have
// many weak effects, which this keeps and a search for directions drops.
class InputCurves {
 public:
  // With no columns of x, it is the Kaplan-Meier estimate.
  static Archive Fit(const Rows& rows, std::uint64_t seed, Context& context);
  explicit InputCurves(const Archive& archive);

  Index inputs() const { return quantiles_.cols(); }
  Matrix At(const Matrix& x, const Vector& times) const;
  const EventTimes& times() const { return law_->times(); }

 private:
  InputCurves() = default;
  // The trend's columns, then the curves', then the kernel's.
  Matrix Terms(const Matrix& x) const;

  Matrix quantiles_;
  Matrix centres_;  // Of the kernels. Wide data has none, and no curves either.
  double width_ = 1;
  Matrix coefficients_;  // The intercepts, and then a row for each term.
  std::shared_ptr<const CensoredLaw> law_;
};

}  // namespace lsgdr::survival
