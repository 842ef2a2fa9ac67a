// Blocks of the gradient outer product and of the matrices made from it. Each is F'F for a factor
// with a row for each principal axis, so that nothing larger than the block is formed.
#include <algorithm>
#include <cmath>

#include "archive/archive.h"
#include "lsgdr/gradient_learning.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

constexpr Index kWrittenRows = 128;

Indices CheckBlock(const Model& model, const FeatureList& listed, ConstMatrixView out) {
  for (const Index feature : listed) {
    Require(feature >= 0 && feature < model.features(), "features holds ", feature,
            ", but must hold columns from 0 to ", model.features() - 1, ".");
  }
  const Index size = listed.empty() ? model.features() : static_cast<Index>(listed.size());
  Require(out.rows == size && out.cols == size, "out is ", out.rows, " x ", out.cols,
          ", but must be ", size, " x ", size, ".");
  return listed.empty() ? Range(size) : listed;
}

// The stored rows of `name`, taken from the basis to these features.
Matrix ToFeatures(const Archive& archive, const char* name, const Indices& features) {
  const Vector scales = TakeRows(archive.Array("scales"), features);
  return Multiply(archive.Array(name),
                  TakeColumns(archive.Array("basis"), features) * scales.asDiagonal());
}

Matrix Factor(const Archive& archive, const Indices& features) {
  return archive.Array("gop.roots").col(0).asDiagonal() *
         ToFeatures(archive, "gop.vectors", features);
}

void Write(const Matrix& block, Index first_row, MatrixView out) {
  Require(block.allFinite(), "The matrix overflows in the units of X.");
  for (Index i = 0; i < block.rows(); ++i) {
    for (Index j = 0; j < block.cols(); ++j) out(first_row + i, j) = block(i, j);
  }
}

void WriteGram(const Matrix& factor, MatrixView out) {
  for (Index first = 0; first < factor.cols(); first += kWrittenRows) {
    const Index count = std::min(kWrittenRows, factor.cols() - first);
    Write(Multiply(factor.middleCols(first, count).transpose(), factor), first, out);
  }
}

}  // namespace

void GradientLearningModel::OuterProductFactor(MatrixView out) const {
  Require(out.rows == rank() && out.cols == features(), "out is ", out.rows, " x ", out.cols,
          ", but must be ", rank(), " x ", features(), ".");
  Write(Factor(archive(), Range(features())), 0, out);
}

void GradientLearningModel::OuterProduct(const FeatureList& features, MatrixView out) const {
  WriteGram(Factor(archive(), CheckBlock(*this, features, out)), out);
}

void GradientLearningModel::DependenceGraph(const FeatureList& features, double ridge,
                                            MatrixView out) const {
  Require(ridge >= 1e-8 && ridge <= 1e8, "ridge is ", ridge, ", but must be from 1e-8 to 1e8.");
  const Indices columns = CheckBlock(*this, features, out);
  // With eigenvalues e, the inverse is in proportion to I - U diag(e / (e + ridge)) U'.
  const Eigen::ArrayXd shares =
      (archive().Array("gop.roots").array() / std::max(roots_(0), 1e-300)).square();
  Matrix factor = ToFeatures(archive(), "gop.vectors", columns);
  factor.array().colwise() *= (shares / (shares + ridge)).sqrt().eval();
  for (auto column : factor.colwise()) {
    column /= std::sqrt(std::max(1 - column.squaredNorm(), ridge / (1 + ridge)));
  }
  WriteGram(factor, out);
  for (Index a = 0; a < out.rows; ++a) {
    for (Index b = 0; b < out.cols; ++b) {
      if (columns[a] == columns[b]) out(a, b) = 0;
    }
  }
}

void GradientLearningModel::InverseRegressionCovariance(const FeatureList& features,
                                                        MatrixView out) const {
  Require(classes_ == 0 && outputs() == 1, "The model was fitted to ",
          classes_ > 0 ? "classes" : "several targets",
          ", but the inverse-regression covariance needs one column of numbers as y.");
  const Indices columns = CheckBlock(*this, features, out);
  const Vector scales = TakeRows(archive().Array("scales"), columns);
  WriteGram(ToFeatures(archive(), "inverse_regression", columns) * scales.asDiagonal(), out);
}

}  // namespace lsgdr
