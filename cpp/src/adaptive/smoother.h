// Kernel ridge regression of the responses on some points: the quick model that guides the search.
#pragma once

#include "adaptive/problem.h"

namespace lsgdr::adaptive {

class Smoother {
 public:
  // `points` has a row for each of the problem's. The responses are rotated so that what can be
  // predicted gathers in few of them, and each gets its penalty by generalised cross-validation.
  // The kernels' `width` is in typical distances between the points. They sit at this `share` of
  // the problem's centres.
  Smoother(const Problem& problem, Matrix points, double width = 1, double share = 1);

  // The rows times the summed log of the cross-validated errors. 0 if nothing can be predicted.
  double score() const { return score_; }
  double unit() const { return unit_; }
  // The fitted combinations of the responses at other points, up to constants.
  Matrix Values(const Matrix& points) const;
  // The mean outer product of the responses' gradients, each in units of its noise for a step of
  // unit().
  Matrix OuterProduct() const;

 private:
  const Problem& problem_;
  double unit_ = 1;  // Of points_ and centres_.
  Matrix points_;
  Matrix centres_;
  Matrix kernel_;
  Matrix coefficients_;  // A column for each response that can be predicted, and at least one.
  double score_ = 0;
};

// Runs tasks that each fit smoothers: side by side, unless each has rows enough for all threads.
void RunSmoothers(const Problem& problem, Index count, const std::function<void(Index)>& task);

}  // namespace lsgdr::adaptive
