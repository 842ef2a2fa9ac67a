#include "model/projection.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "data/bends.h"
#include "data/input_warps.h"
#include "data/table.h"
#include "kernels/kernels.h"
#include "lsgdr/data.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

// Tiles live on the stack.
constexpr Index kTileRows = 48;
constexpr Index kTileInputs = 64;
constexpr Index kTileOutputs = 48;
constexpr Index kMostDirectOutputs = 4;
constexpr Index kLeastDirectRows = 8;

// tile = x - mean, read in the order of x's memory.
template <typename T>
void Centre(View<const T> x, ConstMatrixView mean, Eigen::Map<Matrix>& tile) {
  using Column = Eigen::Map<const Eigen::Array<T, Eigen::Dynamic, 1>>;
  if (x.row_stride == 1) {
    for (Index j = 0; j < x.cols; ++j) {
      tile.col(j) = Column(&x(0, j), x.rows).template cast<double>() - mean(j);
    }
    return;
  }
  for (Index i = 0; i < x.rows; ++i) {
    const T* row = &x(i, 0);
    double* centred = &tile(i, 0);
    for (Index j = 0; j < x.cols; ++j) centred[j * x.rows] = row[j * x.col_stride] - mean(j);
  }
}

template <typename T>
void Project(View<const T> x, Index first, ConstMatrixView mean, ConstMatrixView map,
             MatrixView out) {
  if constexpr (std::is_same_v<T, double>) {
    // Narrow rows are quicker to read where they lie, and the bits are the same.
    if (x.cols <= kTileInputs && out.cols <= kMostDirectOutputs && out.rows >= kLeastDirectRows &&
        mean.row_stride == 1) {
      kernels::Active().project_centred({out.rows,
                                         x.cols,
                                         out.cols,
                                         {&x(first, 0), x.row_stride, x.col_stride},
                                         mean.data,
                                         {map.data, map.row_stride, map.col_stride},
                                         out.data,
                                         out.row_stride,
                                         out.col_stride});
      return;
    }
  }
  std::array<double, kTileRows * kTileInputs> centred;
  std::array<double, kTileRows * kTileOutputs> sums;
  for (Index row = 0; row < out.rows; row += kTileRows) {
    const Index rows = std::min(kTileRows, out.rows - row);
    for (Index output = 0; output < out.cols; output += kTileOutputs) {
      Eigen::Map<Matrix> result(sums.data(), rows, std::min(kTileOutputs, out.cols - output));
      result.setZero();
      for (Index input = 0; input < x.cols; input += kTileInputs) {
        Eigen::Map<Matrix> tile(centred.data(), rows, std::min(kTileInputs, x.cols - input));
        Centre<T>({&x(first + row, input), rows, tile.cols(), x.row_stride, x.col_stride},
                  mean.Rows(input, tile.cols()), tile);
        const ConstMatrixView part{&map(output, input), tile.cols(), result.cols(), map.col_stride,
                                   map.row_stride};
        AddProduct(result, tile, part);
      }
      for (Index c = 0; c < result.cols(); ++c) {
        for (Index i = 0; i < rows; ++i) out(row + i, output + c) = result(i, c);
      }
    }
  }
}

void Project(SparseView x, Index first, ConstMatrixView mean, ConstMatrixView map, MatrixView out) {
  for (Index c = 0; c < out.cols; ++c) {
    double offset = 0;
    for (Index j = 0; j < x.cols; ++j) offset -= mean(j) * map(c, j);
    for (Index i = 0; i < out.rows; ++i) {
      double sum = offset;
      for (Index at = x.row_starts[first + i]; at < x.row_starts[first + i + 1]; ++at) {
        sum += x.values[at] * map(c, x.columns[at]);
      }
      out(i, c) = sum;
    }
  }
}

}  // namespace

void RequireComponents(Index components, Index features) {
  Require(components == kAuto || (components >= 1 && components <= features), "n_components is ",
          components, ", but must be from 1 to the number of columns of X, n_features=", features,
          ".");
}

Matrix NormaliseDirections(Matrix directions) {
  for (auto direction : directions.colwise()) {
    const double largest = direction.cwiseAbs().maxCoeff();
    if (largest == 0) continue;
    // The first of the entries that tie, so that rounding cannot flip the sign.
    Index lead = 0;
    while (std::abs(direction(lead)) < largest * (1 - 1e-9)) ++lead;
    direction /= direction(lead);
    direction.normalize();
  }
  return directions;
}

void SetProjection(Archive& model, const Frame& frame, const Matrix& directions, Index components,
                   const Vector& eigenvalues, const Vector& importances) {
  const Index features = frame.mean.size();
  Matrix standardised = Matrix::Zero(directions.rows(), components);
  const Index given = std::min(components, directions.cols());
  standardised.leftCols(given) = NormaliseDirections(directions.leftCols(given));
  model.Set("components",
            frame.Expand(standardised.array().colwise() / frame.scale.array()).transpose());
  model.Set("mean", frame.mean);
  Vector padded = Vector::Zero(std::max(features, eigenvalues.size()));
  padded.head(eigenvalues.size()) = eigenvalues;
  model.Set("eigenvalues", padded);
  const double total = importances.sum();
  model.Set("importances", frame.Expand(importances / (total > 0 ? total : 1.0)));
}

void RequireShapes(const Table& x, Index features, ConstMatrixView out, Index columns) {
  Require(x.cols() == features, "X has ", x.cols(), " columns, but the model was fitted to ",
          features, ".");
  Require(out.rows == x.rows() && out.cols == columns, "out is ", out.rows, " x ", out.cols,
          ", but must be ", x.rows(), " x ", columns, ".");
}

void ProjectRows(const Table& x, Index first, ConstMatrixView mean, ConstMatrixView map,
                 MatrixView out) {
  std::visit([&](auto view) { Project(view, first, mean, map, out); }, x.storage());
  // NaN and infinity in a row always reach its outputs, which are fewer to look at.
  if (out.cols > 0 && out.col_stride == 1 && out.row_stride == out.cols &&
      (0 * Vector::Map(out.data, out.rows * out.cols)).sum() == 0)
    return;
  for (Index i = 0; i < out.rows; ++i) {
    bool finite = true;
    for (Index c = 0; c < out.cols; ++c) finite = finite && std::isfinite(out(i, c));
    if (finite && out.cols > 0) continue;
    RequireFiniteRow(x, first + i, "X", first + i);
    Require(finite, "Row ", first + i, " of X is so large that its projection overflows.");
  }
}

Projection::Projection(const Model& model)
    : Model(model),
      components_(ViewOf(archive().Array("components", Archive::kAny, features()))),
      mean_(ViewOf(archive().Array("mean", features(), 1))),
      warps_(InputWarps(archive(), features()).table()),
      bends_(Bends(archive(), features(), dimension()).table()) {
  archive().Array("eigenvalues", Archive::kAny, 1);
  archive().Array("importances", features(), 1);
}

void Projection::Transform(const Table& x, MatrixView out) const {
  RequireShapes(x, features(), out, dimension());
  ProjectRows(x, 0, mean_, components_, out);
  InputWarps(warps_).Correct(x, 0, components_, out);
  Bends(bends_).Add(x, 0, out);
}

}  // namespace lsgdr
