// Squared-loss mutual information between y and z B, from a least-squares fit of the ratio
// p(u, y) / (p(u) p(y)) by products of Gaussian kernels at the centres.
#pragma once

#include <vector>

#include "classic/rows.h"

namespace lsgdr::classic {

struct RatioModel {
  double sigma = 0;
  double sigma_y = 0;
  double lambda = 0;
  double held_out = 0;  // The information that cross-validation found.
};

// Cross-validates the widths and the penalty for these directions.
RatioModel TuneRatio(const std::vector<Rows>& folds, const Rows& centres, const Matrix& directions,
                     Context& context);

class Information {
 public:
  // Keeps references to `rows`, `centres` and `context`.
  Information(const Rows& rows, const Rows& centres, const RatioModel& model, Context& context);

  struct Estimate {
    Matrix directions;
    Vector alpha;
    double value;  // (h' alpha - 1) / 2, which counts the penalty as part of H.
  };

  Estimate At(Matrix directions) const;
  // Of the value with respect to the directions, which move the centres too.
  Matrix Gradient(const Estimate& estimate) const;

 private:
  Matrix TargetKernel(Index first, Index size) const;

  const Rows& rows_;
  const Rows& centres_;
  RatioModel model_;
  Context& context_;
  Vector shares_;
  Matrix target_square_;
};

}  // namespace lsgdr::classic
