#include "predictor/index_term.h"

#include "data/bends.h"
#include "runtime/require.h"

namespace lsgdr::predictor {
namespace {

ConstMatrixView AsRows(ConstMatrixView x) {
  return {x.data, x.cols, x.rows, x.col_stride, x.row_stride};
}

}  // namespace

IndexTerm::IndexTerm(const Archive& archive, Index inputs, Index outputs)
    : basis_(archive.Part("basis.")),
      intercepts_(archive.Array("intercepts", basis_.dimension(), 1)),
      slopes_(archive.Array("slopes", basis_.dimension(), inputs)),
      bends_(archive.Array(kBends)),
      range_(archive.Array("range", 2, basis_.dimension())),
      weights_(archive.Array("weights", basis_.size() + basis_.dimension(), outputs)) {
  Require<FormatError>(basis_.dimension() > 0, "The model has a term with no index.");
  Bends(archive, inputs, basis_.dimension());
}

void IndexTerm::Locate(ConstMatrixView x, Output z) const {
  MultiplyInto(z, AsRows(x), slopes_.transpose());
  z.rowwise() += intercepts_.transpose();
  Bends(ViewOf(bends_)).Add(AsRows(x), 0, ViewOf(z));
}

void IndexTerm::AddValues(ConstMatrixView x, double* workspace, MatrixView out) const {
  Eigen::Map<Matrix> z(workspace, x.cols, basis_.dimension());
  Eigen::Map<Matrix> points(workspace + z.size(), z.rows(), z.cols());
  Eigen::Map<Matrix> features(workspace + 2 * z.size(), z.rows(), weights_.rows());
  auto beyond = features.rightCols(z.cols());
  Locate(x, beyond);
  for (Index a = 0; a < z.cols(); ++a)
    z.col(a) = beyond.col(a).cwiseMax(range_(0, a)).cwiseMin(range_(1, a));
  beyond -= z;
  basis_.FeaturesInto(features.leftCols(basis_.size()), z, points);
  for (Index c = 0; c < out.cols; ++c) {
    MultiplyInto(points.col(0), features, weights_.col(c));
    for (Index i = 0; i < x.cols; ++i) out(i, c) += points(i, 0);
  }
}

Matrix IndexTerm::Gradients(const Operand& x, Index output) const {
  Matrix free(x.cols, basis_.dimension());
  Locate(x, free);
  const Matrix z = free.cwiseMax(range_.row(0).replicate(x.cols, 1))
                       .cwiseMin(range_.row(1).replicate(x.cols, 1));
  const auto weights = weights_.col(output);
  const Matrix pulls =
      (z.array() == free.array())
          .select(basis_.Slopes(z, basis_.Features(z), weights.head(basis_.size())),
                  weights.tail(z.cols()).transpose().replicate(z.rows(), 1));
  Matrix gradients(x.rows, x.cols);
  for (Index i = 0; i < x.cols; ++i) {
    Matrix slopes = slopes_;
    Bends(ViewOf(bends_)).AddSlopes(AsRows(x), i, ViewOf(slopes));
    MultiplyInto(gradients.col(i), slopes.transpose(), pulls.row(i).transpose());
  }
  return gradients;
}

}  // namespace lsgdr::predictor
