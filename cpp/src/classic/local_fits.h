// Linear fits of responses around centres, weighted by a Gaussian kernel on a projection of z.
#pragma once

#include <functional>

#include "classic/rows.h"

namespace lsgdr::classic {

struct Reach {
  double bandwidth;  // A multiple of the normal-reference rule.
  // Where rows are sparse, the kernel widens until it reaches this many for each direction.
  double neighbours;
};

class LocalFits {
 public:
  // Keeps references to `rows` and `context`.
  LocalFits(const Rows& rows, Matrix responses, Rows centres, Reach reach, Context& context);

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
    double rows = 0;    // The total kernel weight.
  };
  using Visit = std::function<void(Index centre, const Neighbourhood&)>;

  void ForEachCentre(const Matrix& metric, double dimension, const Visit& visit) const;
  // A column for each centre, which Unpack reads.
  Matrix SumProducts(const Matrix& points, const Matrix& centres, const Vector& reaches) const;
  void Unpack(const double* sums, Neighbourhood& near) const;

  const Rows& rows_;
  Matrix responses_;
  Rows centres_;
  Reach reach_;
  double effective_rows_;
  Context& context_;
};

}  // namespace lsgdr::classic
