#include "predictor/term.h"

#include <algorithm>
#include <array>
#include <utility>

#include "learning/warp.h"
#include "predictor/kernel.h"
#include "runtime/require.h"

namespace lsgdr::predictor {
namespace {

constexpr Index kCentresAtOnce = 96;
// Far beyond the kernel's reach, and small enough that squares stay finite.
constexpr double kFarthest = 1e9;

using Tile = Eigen::Map<Matrix>;

}  // namespace

Matrix Coordinates::Of(const Matrix& x) const {
  return inputs.empty() ? Multiply(x, directions.transpose()) : TakeColumns(x, inputs);
}

Term::Term(Coordinates coordinates, Matrix warps, const Eigen::Vector3d& amplitudes,
           const Matrix& centres)
    : coordinates_(std::move(coordinates)),
      warps_(std::move(warps)),
      amplitudes_(amplitudes),
      centres_(centres.rows(), centres.cols() + 2) {
  centres_ << -2 * centres, centres.rowwise().squaredNorm(), Vector::Ones(centres.rows());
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
  Term term(std::move(coordinates), warps, archive.Array("amplitudes", 3, 1),
            archive.Array("centres", Archive::kAny, count));
  term.weights = archive.Array("weights", term.features(), outputs);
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
  archive.Set("centres", centres_.leftCols(coordinates_.count()) / -2);
  archive.Set("weights", weights);
  return archive;
}

Index Term::plain_features() const { return 1 + SlopeCount(coordinates_.count()); }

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

void Term::Kernel(Index first_centre, ConstMatrixView points, Output distances, Output out) const {
  MultiplyInto(distances, centres_.middleRows(first_centre, out.rows()), points);
  ToDistances(distances, out);
  out.array() *= MaternFactor(amplitudes_, distances.array());
}

Matrix Term::Features(const Operand& x) const {
  Matrix z(coordinates_.count(), x.cols);
  Matrix points(z.rows() + 2, x.cols);
  Place(x, z, points);
  Matrix out(features(), x.cols);
  out.row(0).setOnes();
  out.middleRows(1, plain_features() - 1) = z.topRows(plain_features() - 1);
  Matrix distances(centres_.rows(), x.cols);
  Kernel(0, ViewOf(points), distances, out.bottomRows(centres_.rows()));
  return out;
}

Matrix Term::KernelOfCentres() const {
  const Index count = coordinates_.count();
  Matrix points(centres_.rows(), count + 2);
  points << centres_.leftCols(count) / -2, centres_.col(count + 1), centres_.col(count);
  Matrix distances(centres_.rows(), centres_.rows());
  Matrix out(centres_.rows(), centres_.rows());
  Kernel(0, ViewOf(points.transpose()), distances, out);
  return out;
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
  alignas(64) std::array<double, kCentresAtOnce * kMostColumns> distances;
  alignas(64) std::array<double, kCentresAtOnce * kMostColumns> kernels;
  for (Index first = 0; first < centres_.rows(); first += kCentresAtOnce) {
    Tile tile(kernels.data(), std::min(kCentresAtOnce, centres_.rows() - first), x.cols);
    Kernel(first, ViewOf(points), Tile(distances.data(), tile.rows(), x.cols), tile);
    add(plain_features() + first, tile);
  }
}

}  // namespace lsgdr::predictor
