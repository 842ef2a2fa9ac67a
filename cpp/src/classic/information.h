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
  // The centres stay where `start` projects them. If they moved with the directions, the ascent
  // would tilt these to place the centres well, and that bias does not fall with the rows.
  // Keeps references to `rows` and `context`.
  Information(const Rows& rows, const Rows& centres, const Matrix& start, const RatioModel& model,
              Context& context);

  struct Estimate {
    Matrix directions;
    Vector alpha;
    double value;  // (h' alpha - 1) / 2, which counts the penalty as part of H.
  };

  Estimate At(Matrix directions) const;
  // Of the value with respect to the directions.
  Matrix Gradient(const Estimate& estimate) const;

 private:
  Matrix KernelOnX(Index first, Index size, const Matrix& directions) const;
  Matrix KernelOnY(Index first, Index size) const;

  const Rows& rows_;
  Matrix centres_;
  Matrix target_centres_;
  RatioModel model_;
  Context& context_;
  Vector shares_;
  Matrix target_square_;
};

}  // namespace lsgdr::classic
