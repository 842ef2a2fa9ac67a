#include "predictor/term.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "learning/warp.h"
#include "linalg/large.h"
#include "runtime/require.h"

namespace lsgdr::predictor {
namespace {

constexpr Index kCentresAtOnce = 192;
// Far beyond the kernel's reach, and small enough that squares stay finite.
constexpr double kFarthest = 1e9;

using Tile = Eigen::Map<Matrix>;
using TileValues = std::array<double, kCentresAtOnce * Term::kMostColumns>;

}  // namespace

Matrix Coordinates::Of(const Matrix& x) const {
  return directions.rows() > 0 ? Multiply(x, directions.transpose()) : TakeColumns(x, inputs);
}

Term::Term(Coordinates coordinates, Matrix warps, const Amplitudes& amplitudes,
           const Matrix& centres, Vector widths)
    : coordinates_(std::move(coordinates)),
      warps_(std::move(warps)),
      amplitudes_(amplitudes),
      widths_(std::move(widths)),
      centres_(centres.rows(), centres.cols() + 2) {
  centres_.leftCols(centres.cols()) = centres;
  centres_.col(centres.cols()) = centres.rowwise().squaredNorm() / -2;
  centres_.rightCols(1).setConstant(-0.5);
}

Term Term::Linear(Matrix directions, Matrix weights) {
  const Index count = directions.rows();
  Term term({{}, std::move(directions)}, IdentityWarps(count), Amplitudes::Zero(),
            Matrix(0, count));
  term.weights = std::move(weights);
  return term;
}

Term Term::Read(const Archive& archive, Index inputs, Index outputs) {
  Coordinates coordinates;
  if (archive.Has("inputs")) {
    coordinates.inputs = archive.IndicesBelow("inputs", inputs);
  } else {
    coordinates.directions = archive.Array("directions", Archive::kAny, inputs);
  }
  const Index count = coordinates.count();
  Require<FormatError>(count > 0, "The model has a term with no coordinates.");
  const Matrix& warps = archive.Array("warps", kWarpParts, count);
  Term term(std::move(coordinates), warps, archive.Array("amplitudes", kGaussian + 1, 1),
            archive.Array("centres", Archive::kAny, count),
            archive.Has("widths") ? Vector(archive.Array("widths", count, 1)) : Vector());
  Require<FormatError>((term.widths_.array() > 1e-100).all(),
                       "The model's widths must be positive.");
  term.weights = archive.Array("weights", term.features(), outputs);
  if (archive.Has("tilts")) term.tilts = archive.Array("tilts", term.centres(), count);
  return term;
}

Archive Term::ToArchive() const {
  Archive archive;
  if (coordinates_.inputs.empty()) {
    archive.Set("directions", coordinates_.directions);
  } else {
    archive.SetIndices("inputs", coordinates_.inputs);
  }
  archive.Set("warps", warps_);
  archive.Set("amplitudes", amplitudes_);
  archive.Set("centres", Centres());
  archive.Set("weights", weights);
  if (widths_.size() > 0) archive.Set("widths", widths_);
  if (tilts.size() > 0) archive.Set("tilts", tilts);
  return archive;
}

Term Term::Leading(Index count) const {
  return {coordinates_, warps_, amplitudes_, Centres().topRows(count), widths_};
}

void Term::Scale(double factor) {
  weights *= factor;
  tilts *= factor;
}

Index Term::plain_features() const {
  return 1 + (centres() == 0 ? coordinates_.count() : SlopeCount(coordinates_.count()));
}

void Term::Place(ConstMatrixView x, Output z, Output points) const {
  const Index count = z.rows();
  const bool projects = coordinates_.inputs.empty();
  if (projects) MultiplyInto(z, coordinates_.directions, x);
  for (Index i = 0; i < x.cols; ++i) {
    double squared = 0;
    for (Index j = 0; j < count; ++j) {
      if (!projects) z(j, i) = x(coordinates_.inputs[j], i);
      points(j, i) = std::clamp(Warped(warps_.col(j), z(j, i)), -kFarthest, kFarthest);
      squared += points(j, i) * points(j, i);
    }
    points(count, i) = 1;
    points(count + 1, i) = squared;
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): an Output is a view to write through.
void Term::Distances(Index first_centre, ConstMatrixView points, Output out) const {
  const auto some = centres_.middleRows(first_centre, out.rows());
  if (widths_.size() > 0) {
    AxialDistancesInto(out, some.leftCols(coordinates_.count()), points, widths_);
  } else {
    MultiplyInto(out, some, points, -2);
  }
}

Matrix Term::Features(const Operand& x) const {
  Matrix z(coordinates_.count(), x.cols);
  Matrix points(z.rows() + 2, x.cols);
  Place(x, z, points);
  Matrix out = LargeMatrix(features(), x.cols);
  out.row(0).setOnes();
  out.middleRows(1, plain_features() - 1) = z.topRows(plain_features() - 1);
  if (centres() == 0) return out;
  Distances(0, ViewOf(points), out.bottomRows(centres()));
  ToKernel(out.bottomRows(centres()), amplitudes_);
  return out;
}

Matrix Term::KernelOfCentres() const {
  const Index count = coordinates_.count();
  Matrix points(centres(), count + 2);
  points << Centres(), -2 * centres_.col(count + 1), -2 * centres_.col(count);
  Matrix out(centres(), centres());
  Distances(0, ViewOf(points.transpose()), out);
  ToKernel(out, amplitudes_);
  return out;
}

Matrix Term::Values(const Operand& x) const {
  Matrix out = Matrix::Zero(x.cols, weights.cols());
  Vector work(workspace() * kMostColumns);
  for (Index first = 0; first < x.cols; first += kMostColumns) {
    const Index count = std::min(kMostColumns, x.cols - first);
    AddValues({&x(0, first), x.rows, count, x.row_stride, x.col_stride}, work.data(),
              ViewOf(out).Rows(first, count));
  }
  return out;
}

// By the warped coordinates.
Matrix Term::KernelGradients(const Matrix& points, Index output) const {
  const auto u = points.topRows(coordinates_.count());
  const auto c = Centres();
  Matrix squared(centres(), points.cols());
  Distances(0, ViewOf(points), squared);
  const Matrix first = KernelAt(squared, amplitudes_, 1);
  // The gradient is the sum over the centres of this times half that of the squared distance.
  Matrix pulls = weights.col(output).tail(centres()).asDiagonal() * first;
  if (widths_.size() > 0) {
    return Matrix::NullaryExpr(u.rows(), u.cols(), [&](Index j, Index i) {
      const auto near = ((u(j, i) - c.col(j).array()) / widths_(j)).max(-1.0).min(1.0);
      return pulls.col(i).dot((near * (1 - near.abs() / 2)).matrix());
    });
  }
  Matrix slopes = Matrix::Zero(u.rows(), u.cols());
  if (tilts.size() > 0) {
    const Vector at_centres = tilts.cwiseProduct(c).rowwise().sum();
    pulls -=
        KernelAt(squared, amplitudes_, 2).cwiseProduct(Multiply(tilts, u).colwise() - at_centres);
    AddProduct(slopes, tilts.transpose(), first, -1);
  }
  slopes += u * pulls.colwise().sum().asDiagonal();
  AddProduct(slopes, c.transpose(), pulls, -1);
  return slopes;
}

Matrix Term::Gradients(const Operand& x, Index output) const {
  Matrix z(coordinates_.count(), x.cols);
  Matrix points(z.rows() + 2, x.cols);
  Place(x, z, points);
  Matrix slopes = Matrix::Zero(z.rows(), x.cols);
  if (centres() > 0) {
    slopes = KernelGradients(points, output);
    for (Index j = 0; j < z.rows(); ++j) {
      const double rate = warps_(kRate, j);
      slopes.row(j) *= warps_(kScale, j);
      if (rate == 0) continue;
      slopes.row(j).array() *=
          rate * (1 + (rate * (z.row(j).array() - warps_(kAnchor, j))).square()).rsqrt();
    }
  }
  const Index linear = plain_features() - 1;
  slopes.topRows(linear).colwise() += weights.col(output).segment(1, linear);
  if (coordinates_.inputs.empty()) return Multiply(coordinates_.directions.transpose(), slopes);
  Matrix out = Matrix::Zero(x.rows, x.cols);
  for (Index j = 0; j < z.rows(); ++j) out.row(coordinates_.inputs[j]) += slopes.row(j);
  return out;
}

void Term::AddTilts(ConstMatrixView points, MatrixView out) const {
  const Index count = coordinates_.count();
  alignas(64) std::array<TileValues, 3> values;
  for (Index first = 0; first < centres(); first += kCentresAtOnce) {
    const Index rows = std::min(kCentresAtOnce, centres() - first);
    Tile slopes(values[0].data(), rows, points.cols);
    Tile along(values[1].data(), rows, points.cols);
    Distances(first, points, slopes);
    ToKernel(slopes, amplitudes_, 1);
    MultiplyInto(along, tilts.middleRows(first, rows), points.Rows(0, count), -1);
    Eigen::Map<Vector> at_centres(values[2].data(), rows);
    at_centres.setZero();
    for (Index j = 0; j < count; ++j)
      at_centres +=
          tilts.col(j).segment(first, rows).cwiseProduct(centres_.col(j).segment(first, rows));
    for (Index i = 0; i < points.cols; ++i)
      out(i, 0) += slopes.col(i).dot(along.col(i) + at_centres);
  }
}

void Term::AddValues(ConstMatrixView x, double* workspace, MatrixView out) const {
  Tile z(workspace, coordinates_.count(), x.cols);
  Tile points(workspace + z.size(), z.rows() + 2, x.cols);
  Place(x, z, points);
  const auto add = [&](Index first_feature, const auto& values) {
    for (Index c = 0; c < out.cols; ++c) {
      const auto part = weights.col(c).segment(first_feature, values.rows());
      for (Index i = 0; i < x.cols; ++i) out(i, c) += part.dot(values.col(i));
    }
  };
  add(0, points.middleRows(z.rows(), 1));
  add(1, z.topRows(plain_features() - 1));
  if (tilts.size() > 0) AddTilts(ViewOf(points), out);
  alignas(64) TileValues kernels;
  for (Index first = 0; first < centres(); first += kCentresAtOnce) {
    Tile tile(kernels.data(), std::min(kCentresAtOnce, centres() - first), x.cols);
    Distances(first, ViewOf(points), tile);
    if (out.cols == 1) {
      ToKernel(tile, amplitudes_, 0, &weights(plain_features() + first, 0));
      for (Index i = 0; i < x.cols; ++i) out(i, 0) += tile(0, i);
    } else {
      ToKernel(tile, amplitudes_);
      add(plain_features() + first, tile);
    }
  }
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): an Output is a view to write through.
void Term::Kernels(ConstMatrixView x, double* workspace, Output out) const {
  Tile z(workspace, coordinates_.count(), x.cols);
  Tile points(workspace + z.size(), z.rows() + 2, x.cols);
  Place(x, z, points);
  Distances(0, ViewOf(points), out);
  ToKernel(out, amplitudes_);
}

}  // namespace lsgdr::predictor
