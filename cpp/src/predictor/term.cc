#include "predictor/term.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "learning/warp.h"
#include "runtime/require.h"

namespace lsgdr::predictor {
namespace {

constexpr Index kCentresAtOnce = 96;
// Far beyond the kernel's reach, and small enough that squares stay finite.
constexpr double kFarthest = 1e9;

using Tile = Eigen::Map<Matrix>;
using TileValues = std::array<double, kCentresAtOnce * Term::kMostColumns>;

}  // namespace

Matrix Coordinates::Of(const Matrix& x) const {
  return directions.rows() > 0 ? Multiply(x, directions.transpose()) : TakeColumns(x, inputs);
}

Term::Term(Coordinates coordinates, Matrix warps, const Amplitudes& amplitudes,
           const Matrix& centres)
    : coordinates_(std::move(coordinates)),
      warps_(std::move(warps)),
      amplitudes_(amplitudes),
      centres_(centres.rows(), centres.cols() + 2) {
  centres_.leftCols(centres.cols()) = -2 * centres;
  centres_.col(centres.cols()) = centres.rowwise().squaredNorm();
  centres_.rightCols(1).setOnes();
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
  // Earlier releases had no Gaussian kernel.
  const Index kernels = archive.Array("amplitudes").rows() == kGaussian ? kGaussian : kGaussian + 1;
  Amplitudes amplitudes = Amplitudes::Zero();
  amplitudes.head(kernels) = archive.Array("amplitudes", kernels, 1);
  Term term(std::move(coordinates), warps, amplitudes,
            archive.Array("centres", Archive::kAny, count));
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
  if (tilts.size() > 0) archive.Set("tilts", tilts);
  return archive;
}

Term Term::Leading(Index count) const {
  return {coordinates_, warps_, amplitudes_, Centres().topRows(count)};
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
void Term::Kernel(Index first_centre, ConstMatrixView points, Output distances, Output out) const {
  MultiplyInto(distances, centres_.middleRows(first_centre, out.rows()), points);
  KernelInto(out, distances, amplitudes_);
}

Matrix Term::Features(const Operand& x) const {
  Matrix z(coordinates_.count(), x.cols);
  Matrix points(z.rows() + 2, x.cols);
  Place(x, z, points);
  Matrix out(features(), x.cols);
  out.row(0).setOnes();
  out.middleRows(1, plain_features() - 1) = z.topRows(plain_features() - 1);
  Matrix distances(centres(), x.cols);
  if (centres() > 0) Kernel(0, ViewOf(points), distances, out.bottomRows(centres()));
  return out;
}

Matrix Term::KernelOfCentres() const {
  const Index count = coordinates_.count();
  Matrix points(centres(), count + 2);
  points << Centres(), centres_.col(count + 1), centres_.col(count);
  Matrix distances(centres(), centres());
  Matrix out(centres(), centres());
  Kernel(0, ViewOf(points.transpose()), distances, out);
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

Matrix Term::Gradients(const Operand& x, Index output) const {
  Matrix z(coordinates_.count(), x.cols);
  Matrix points(z.rows() + 2, x.cols);
  Place(x, z, points);
  Matrix slopes = Matrix::Zero(z.rows(), x.cols);
  if (centres() > 0) {
    const auto u = points.topRows(z.rows());
    const Matrix c = Centres();
    const Profile profile(Multiply(centres_, points), amplitudes_);
    const Matrix first = profile.Derivative(amplitudes_, 1);
    // The gradient by u is the sum over the centres of this times u - c.
    Matrix pulls = weights.col(output).tail(centres()).asDiagonal() * first;
    if (tilts.size() > 0) {
      const Vector at_centres = tilts.cwiseProduct(c).rowwise().sum();
      pulls -= profile.Derivative(amplitudes_, 2)
                   .cwiseProduct(Multiply(tilts, u).colwise() - at_centres);
      AddProduct(slopes, tilts.transpose(), first, -1);
    }
    slopes += u * pulls.colwise().sum().asDiagonal();
    AddProduct(slopes, c.transpose(), pulls, -1);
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
    Tile distances(values[0].data(), rows, points.cols);
    Tile slopes(values[1].data(), rows, points.cols);
    Tile along(values[2].data(), rows, points.cols);
    MultiplyInto(distances, centres_.middleRows(first, rows), points);
    SlopeInto(slopes, distances, amplitudes_);
    MultiplyInto(along, tilts.middleRows(first, rows), points.Rows(0, count), -1);
    auto at_centres = distances.col(0);
    at_centres.setZero();
    for (Index j = 0; j < count; ++j) {
      at_centres -=
          tilts.col(j).segment(first, rows).cwiseProduct(centres_.col(j).segment(first, rows)) / 2;
    }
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
  alignas(64) TileValues distances;
  alignas(64) TileValues kernels;
  for (Index first = 0; first < centres(); first += kCentresAtOnce) {
    Tile tile(kernels.data(), std::min(kCentresAtOnce, centres() - first), x.cols);
    Kernel(first, ViewOf(points), Tile(distances.data(), tile.rows(), x.cols), tile);
    add(plain_features() + first, tile);
  }
}

void Term::Kernels(ConstMatrixView x, double* workspace, Output out) const {
  Tile z(workspace, coordinates_.count(), x.cols);
  Tile points(workspace + z.size(), z.rows() + 2, x.cols);
  Place(x, z, points);
  alignas(64) TileValues distances;
  for (Index first = 0; first < centres(); first += kCentresAtOnce) {
    const Index rows = std::min(kCentresAtOnce, centres() - first);
    Kernel(first, ViewOf(points), Tile(distances.data(), rows, x.cols),
           out.middleRows(first, rows));
  }
}

}  // namespace lsgdr::predictor
