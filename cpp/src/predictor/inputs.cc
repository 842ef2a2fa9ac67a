#include "predictor/inputs.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "data/table.h"
#include "model/projection.h"
#include "runtime/require.h"

namespace lsgdr::predictor {
namespace {

// These copy the ascending `columns` of a row, and return whether all of its values are finite.
template <typename T>
bool ReadRow(View<const T> x, Index row, const Indices& columns, double* out) {
  for (std::size_t j = 0; j < columns.size(); ++j) out[j] = x(row, columns[j]);
  bool finite = true;
  for (Index j = 0; j < x.cols; ++j) finite &= std::isfinite(x(row, j));
  return finite;
}

bool ReadRow(SparseView x, Index row, const Indices& columns, double* out) {
  std::fill_n(out, columns.size(), 0.0);
  bool finite = true;
  for (Index at = x.row_starts[row]; at < x.row_starts[row + 1]; ++at) {
    const auto found = std::lower_bound(columns.begin(), columns.end(), x.columns[at]);
    if (found != columns.end() && *found == x.columns[at]) {
      out[found - columns.begin()] += x.values[at];
    }
    finite &= std::isfinite(x.values[at]);
  }
  return finite;
}

}  // namespace

Inputs::Inputs(const Archive& part, Index features, InputWarps warps)
    : features_(features), warps_(warps), columns_(part.IndicesBelow("columns", features)) {
  if (part.Has("projection")) {
    projection_ = part.Array("projection", Archive::kAny, features);
    origin_ = part.Array("origin", features, 1);
    sparse_offsets_ = -Multiply(projection_, origin_);
  }
  mean_ = part.Array("mean", static_cast<Index>(columns_.size()) + projection_.rows(), 1);
  inverse_scale_ = part.Array("scale", count(), 1).cwiseInverse();
  Require<FormatError>(
      inverse_scale_.allFinite() && std::adjacent_find(columns_.begin(), columns_.end(),
                                                       std::greater_equal<>()) == columns_.end(),
      "The model must have ascending columns whose scales are not zero.");
}

void Inputs::Project(const Table& x, Index first, Eigen::Map<Matrix>& out) const {
  auto products = out.bottomRows(projection_.rows());
  const MatrixView view{products.data(), out.cols(), products.rows(), out.rows(), 1};
  if (const auto* sparse = std::get_if<SparseView>(&x.storage())) {
    for (Index i = 0; i < out.cols(); ++i) {
      products.col(i) = sparse_offsets_;
      for (Index at = sparse->row_starts[first + i]; at < sparse->row_starts[first + i + 1]; ++at)
        products.col(i) += sparse->values[at] * projection_.col(sparse->columns[at]);
    }
  } else {
    ProjectRows(x, first, ViewOf(origin_), ViewOf(projection_), view);
  }
  warps_.Correct(x, first, ViewOf(projection_), view);
}

void Inputs::Read(const Table& x, Index first, Eigen::Map<Matrix>& out) const {
  for (Index i = 0; i < out.cols(); ++i) {
    const auto read = [&](auto view) {
      return ReadRow(view, first + i, columns_, out.data() + i * count());
    };
    if (!std::visit(read, x.storage())) RequireFiniteRow(x, first + i, "X", first + i);
  }
  if (projection_.rows() > 0) Project(x, first, out);
  for (std::size_t j = 0; j < columns_.size() && !warps_.empty(); ++j) {
    for (double& value : out.row(static_cast<Index>(j))) value = warps_.Value(columns_[j], value);
  }
  for (auto column : out.colwise()) column = (column - mean_).cwiseProduct(inverse_scale_);
}

double Inputs::Slope(const Table& x, Index row, Index column) const {
  return warps_.empty() ? 1 : warps_.Slope(column, CellOf(x, row, column));
}

Matrix Inputs::ToFeatures(const Matrix& gradients) const {
  const Matrix scaled = inverse_scale_.asDiagonal() * gradients;
  Matrix out = Matrix::Zero(features_, gradients.cols());
  if (projection_.rows() > 0)
    AddProduct(out, projection_.transpose(), scaled.bottomRows(projection_.rows()));
  for (std::size_t j = 0; j < columns_.size(); ++j)
    out.row(columns_[j]) += scaled.row(static_cast<Index>(j));
  return out;
}

}  // namespace lsgdr::predictor
