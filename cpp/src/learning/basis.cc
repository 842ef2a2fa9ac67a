#include "learning/basis.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "kernels/kernels.h"
#include "runtime/random.h"

namespace lsgdr {
namespace {

constexpr double kRootHalf = 0.7071067811865476;
constexpr int kEveningSteps = 4;

// Each next centre is a row drawn with a chance that grows with its distance from the earlier
// ones, so every leading part of them covers the rows. Fewer than `count` if the rows run out.
Matrix SpreadCentres(const Matrix& z, const Vector& weights, Index count, Random& random) {
  Indices rows;
  Eigen::ArrayXd gaps = Eigen::ArrayXd::Constant(z.rows(), 4.0 * static_cast<double>(z.cols()));
  Eigen::ArrayXd squares(z.rows());
  while (static_cast<Index>(rows.size()) < count && gaps.maxCoeff() > 1e-6) {
    const Eigen::ArrayXd chances = weights.array() * gaps.square();
    double left = random.Uniform() * chances.sum();
    Index row = 0;
    while (row + 1 < z.rows() && (left -= chances(row)) > 0) ++row;
    rows.push_back(row);
    squares.setZero();
    for (Index a = 0; a < z.cols(); ++a) squares += (z.col(a).array() - z(row, a)).square();
    gaps = gaps.min(squares);
  }
  return TakeRows(z, rows);
}

// Steps of k-means, which space the centres evenly.
Matrix Evened(Matrix centres, const Matrix& z, const Vector& weights) {
  for (int step = 0; step < kEveningSteps && centres.rows() > 0; ++step) {
    const Matrix distances = SquaredDistances(centres, z);
    Matrix sums = Matrix::Zero(centres.rows(), centres.cols());
    Vector totals = Vector::Zero(centres.rows());
    for (Index i = 0; i < z.rows(); ++i) {
      // The first of those that tie, as on a grid, so that rounding does not choose.
      const double least = distances.col(i).minCoeff() + 1e-9;
      Index nearest = 0;
      while (distances(nearest, i) > least) ++nearest;
      sums.row(nearest) += weights(i) * z.row(i);
      totals(nearest) += weights(i);
    }
    for (Index l = 0; l < centres.rows(); ++l) {
      if (totals(l) > 0) centres.row(l) = sums.row(l) / totals(l);
    }
  }
  return centres;
}

// Each bump reaches to its nearest neighbours, so it is wider where the rows are thin.
Vector Precisions(const Matrix& centres) {
  Matrix distances = SquaredDistances(centres, centres);
  const Index near = std::min<Index>(centres.rows() - 1, 3);
  Vector precisions = Vector::Ones(centres.rows());
  for (Index l = 0; near > 0 && l < centres.rows(); ++l) {
    auto column = distances.col(l);
    std::partial_sort(column.begin(), column.begin() + near + 1, column.end());
    precisions(l) = 1 / (column.segment(1, near).mean() + 1e-6);
  }
  return precisions;
}

}  // namespace

Basis::Basis(const Matrix& z, const Vector& weights, Index most_bumps, std::uint64_t seed,
             const BumpShape& shape)
    : metric_(shape.metric.size() > 0 ? shape.metric : Matrix::Identity(z.cols(), z.cols())) {
  const double growth = shape.density * std::pow(weights.sum() / 500, 0.25);
  const auto dimension = static_cast<double>(std::min<Index>(z.cols(), 3));
  const Index narrow =
      std::min(static_cast<Index>(13.1 * dimension * growth), (3 * most_bumps + 3) / 4);
  Random random(seed, 3);
  const Matrix points = Multiply(z, metric_);
  Matrix spread = SpreadCentres(points, weights, narrow, random);
  wide_ = spread.rows() / 3;
  centres_.resize(wide_ + spread.rows(), z.cols());
  Matrix wide = spread.topRows(wide_);
  // Few bumps do better where they fell, since some then cover the tails.
  if (shape.density > 1) {
    wide = Evened(std::move(wide), points, weights);
    spread = Evened(std::move(spread), points, weights);
  }
  centres_ << wide, spread;
  precisions_.resize(centres_.rows());
  precisions_ << Precisions(wide), Precisions(spread);
}

Basis::Basis(const Archive& archive)
    : metric_(archive.Array("metric")),
      centres_(archive.Array("centres", Archive::kAny, metric_.rows())),
      precisions_(archive.Array("precisions", centres_.rows(), 1)),
      wide_(archive.Count("wide", 0, centres_.rows())) {
  archive.Array("metric", dimension(), dimension());
}

Archive Basis::ToArchive() const {
  Archive archive;
  archive.Set("metric", metric_);
  archive.Set("centres", centres_);
  archive.Set("precisions", precisions_);
  archive.SetCount("wide", wide_);
  return archive;
}

Index Basis::products() const { return centres_.cols() * (centres_.cols() + 1) / 2; }

Index Basis::Start(Index group) const {
  const Index bumps = 1 + centres_.cols() + products();
  return std::array<Index, kGroups + 1>{
      0, 1, 1 + centres_.cols(), bumps, bumps + wide_, bumps + centres_.rows()}[group];
}

Matrix Basis::Features(const Input& z) const {
  Matrix features(z.rows(), size());
  FeaturesInto(features, z);
  return features;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): an Output is a view to write through.
void Basis::FeaturesInto(Output features, const Input& z) const {
  Matrix points(z.rows(), z.cols());
  FeaturesInto(features, z, points);
}

void Basis::FeaturesInto(Output features, const Input& z, Output points) const {
  const Index k = z.cols();
  features.col(0).setOnes();
  features.middleCols(1, k) = z;
  Index column = 1 + k;
  for (Index a = 0; a < k; ++a) {
    for (Index b = 0; b < a; ++b) features.col(column++) = z.col(a).cwiseProduct(z.col(b));
    features.col(column++) = kRootHalf * (z.col(a).array().square() - 1);
  }
  MultiplyInto(points, z, metric_);
  kernels::Active().gaussian_bumps({z.rows(), k, centres_.rows(), points.data(), centres_.data(),
                                    precisions_.data(), features.rightCols(centres_.rows()).data(),
                                    features.outerStride()});
}

Matrix Basis::Slopes(const Input& z, const Input& features, const Matrix& coefficients) const {
  const Index k = z.cols();
  const Index r = coefficients.cols();
  const Index count = centres_.rows();
  const Matrix centres = Multiply(centres_, metric_.transpose());
  const Matrix stretched = Multiply(z, Gram(metric_));
  Matrix pulls(count, (k + 1) * r);
  pulls.rightCols(r) = precisions_.asDiagonal() * coefficients.bottomRows(count);
  // The slopes of the polynomial part are linear in [1, z].
  Matrix affine(k + 1, k * r);
  Index row = 1 + k;
  for (Index a = 0; a < k; ++a) {
    pulls.middleCols(a * r, r) = centres.col(a).asDiagonal() * pulls.rightCols(r);
    affine.block(0, a * r, 1, r) = coefficients.row(1 + a);
    for (Index b = 0; b < a; ++b, ++row) {
      affine.block(1 + b, a * r, 1, r) = coefficients.row(row);
      affine.block(1 + a, b * r, 1, r) = coefficients.row(row);
    }
    affine.block(1 + a, a * r, 1, r) = 2 * kRootHalf * coefficients.row(row++);
  }
  const Matrix sums = Multiply(features.rightCols(count), pulls);
  Matrix slopes = Multiply(features.leftCols(k + 1), affine);
  for (Index a = 0; a < k; ++a) {
    slopes.middleCols(a * r, r) +=
        sums.middleCols(a * r, r) - stretched.col(a).asDiagonal() * sums.rightCols(r);
  }
  return slopes;
}

}  // namespace lsgdr
