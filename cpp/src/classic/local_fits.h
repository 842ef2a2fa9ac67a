// Linear fits of responses around centres, weighted by a Gaussian kernel on a projection of z.
#pragma once

#include <functional>

#include "classic/rows.h"

namespace lsgdr::classic {

class LocalFits {
 public:
  // `bandwidth` multiplies the normal-reference rule. Keeps references to `rows` and `context`.
  LocalFits(const Rows& rows, const Matrix& responses, Rows centres, double bandwidth,
            Context& context);

  // The outer product of slopes along all of z, with the kernel on z metric. That counts as
  // `dimension` directions of unit variance.
  Spectrum OpgStep(const Matrix& metric, double dimension) const;

  // Fits slopes along the orthonormal `directions`, and then the directions to those slopes.
  // Returns the outer product of the gradients that the two give together.
  Spectrum MaveStep(const Matrix& directions) const;

 private:
  struct Neighbourhood {
    Matrix covariance;  // Of z,
    Matrix cross;       // and of z with the responses.
    double rows;        // The total kernel weight.
  };
  using Visit = std::function<void(Index centre, const Neighbourhood&)>;

  void ForEachCentre(const Matrix& metric, double dimension, const Visit& visit) const;
  Neighbourhood Gather(const Eigen::Ref<const Vector>& roots, Matrix& buffer) const;

  const Rows& rows_;
  Rows centres_;
  double bandwidth_;
  double effective_rows_;
  Context& context_;
  Matrix columns_;  // [z, responses, 1] times the root of the weight: a column for each row.
};

}  // namespace lsgdr::classic
