// The principal components of the sample, in which the prior on the loadings is diagonal. The rows
// count alike here: their weights enter through the responses.
#pragma once

#include <memory>
#include <vector>

#include "data/sample.h"
#include "lsgdr/adaptive.h"
#include "statistics/weighted.h"

namespace lsgdr::dense {

struct Components {
  Index rank() const { return scores.cols(); }
  // The sample's values of the inputs in `singles`.
  auto single_values() const { return sample->x.rightCols(static_cast<Index>(singles.size())); }

  std::shared_ptr<const Sample> sample;
  Frame frame;       // Of all inputs that vary, with the sample's units for y.
  Vector units;      // The prior treats the standardised inputs times these alike.
  Matrix scores;     // Centred and orthonormal.
  Matrix axes;       // The scores are the standardised inputs times these, less a constant.
  Vector origin;     // That constant.
  Vector variances;  // Sums of squares in `units`, decreasing.
  // Whether the data was too large to hold, so that these are only the leading components.
  bool sketched = false;
  // The inputs that can get a loading of their own, as positions among the frame's columns.
  Indices singles;
};

// a' b, for a `b` of few columns.
inline Matrix InnerProducts(const Operand& a, const Eigen::Ref<const Matrix>& b) {
  return WeightedProduct(a, Vector::Ones(a.rows), b);
}
inline Matrix Demeaned(Matrix columns) {
  for (auto column : columns.colwise()) column.array() -= column.mean();
  return columns;
}

// Of the standardised inputs and, if their scales differ much, of the inputs as they are. Where the
// sample cannot be held, the singles are the columns of x in `promising`.
std::vector<Components> Decompose(const Data& data, const Survey& survey, const Indices& promising,
                                  const AdaptiveOptions& options, Context& context);

}  // namespace lsgdr::dense
