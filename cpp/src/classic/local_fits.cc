#include "classic/local_fits.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lsgdr::classic {
namespace {

constexpr Index kCentresPerTask = 128;
constexpr Index kBlockRows = 128;
// In rows' worth. They shrink the slopes where rows are few, in place of trimming those centres.
constexpr double kOpgPrior = 0.3;
constexpr double kMavePrior = 0.1;

// For each centre, the squared distance at which its kernel falls to 1 / e. That is `usual`, unless
// it takes more to reach `others` rows besides the centre's own.
Vector SquaredReaches(const Matrix& points, const Matrix& centres, double usual, Index others,
                      Context& context) {
  constexpr Index kGroup = 8;
  Vector reaches(centres.rows());
  Vector nearest(std::min(others + 1, points.rows()));
  for (Index first = 0; first < centres.rows(); first += kGroup) {
    context.Check();
    const Matrix distances = SquaredDistances(
        points, centres.middleRows(first, std::min(kGroup, centres.rows() - first)));
    for (Index c = 0; c < distances.cols(); ++c) {
      const double* column = &distances(0, c);
      std::partial_sort_copy(column, column + points.rows(), nearest.begin(), nearest.end());
      reaches(first + c) = std::max(usual, nearest.maxCoeff());
    }
  }
  return reaches;
}

// The weight times the columns of [z, f, 1], followed by each input's products with those from
// itself up to the last response. Kernel-weighted sums of these are all that the fits need.
Matrix Products(const Matrix& columns, Index inputs, const Eigen::Ref<const Vector>& weights) {
  const Index size = columns.cols();
  Matrix products(columns.rows(), size + 1 + inputs * size - inputs * (inputs - 1) / 2);
  products.leftCols(size) = weights.asDiagonal() * columns;
  products.col(size) = weights;
  for (Index j = 0, at = size + 1; j < inputs; at += size - j++) {
    products.middleCols(at, size - j) = products.col(j).asDiagonal() * columns.rightCols(size - j);
  }
  return products;
}

// Solves (sum of b b' (x) covariance) vec(B) = vec(side) for B. Column j of `covariances` and of
// `slope_squares` holds centre j's matrix. A slight pull to `start` settles what the slopes do not.
Matrix SolveDirections(const Matrix& covariances, const Matrix& slope_squares, const Matrix& side,
                       const Matrix& start) {
  const Index inputs = start.rows();
  const Index k = start.cols();
  const Matrix blocks = Multiply(covariances, slope_squares.transpose());
  Matrix normal(inputs * k, inputs * k);
  for (Index block = 0; block < k * k; ++block) {
    normal.block(block % k * inputs, block / k * inputs, inputs, inputs) =
        Matrix::Map(&blocks(0, block), inputs, inputs);
  }
  const double pull = 1e-8 * normal.diagonal().maxCoeff() + 1e-100;
  const Matrix pulled = side + pull * start;
  const Matrix solution = Cholesky(normal, pull).Solve(Vector::Map(pulled.data(), pulled.size()));
  return Matrix::Map(solution.data(), inputs, k);
}

}  // namespace

LocalFits::LocalFits(const Rows& rows, Matrix responses, Rows centres, Reach reach,
                     Context& context)
    : rows_(rows),
      responses_(std::move(responses)),
      centres_(std::move(centres)),
      reach_(reach),
      effective_rows_(rows.effective()),
      context_(context) {
  centres_.weights /= centres_.weights.sum();
}

Matrix LocalFits::SumProducts(const Matrix& points, const Matrix& centres,
                              const Vector& reaches) const {
  const Index inputs = rows_.x.cols();
  Matrix sums;
  for (Index first = 0; first < points.rows(); first += kBlockRows) {
    context_.Check();
    const Index size = std::min(kBlockRows, points.rows() - first);
    Matrix kernel = SquaredDistances(points.middleRows(first, size), centres);
    for (Index c = 0; c < kernel.cols(); ++c) ExpInPlace(kernel.col(c), -1 / reaches(c));
    Matrix columns(size, inputs + responses_.cols());
    columns << rows_.x.middleRows(first, size), responses_.middleRows(first, size);
    const Matrix products = Products(columns, inputs, rows_.weights.segment(first, size));
    if (first == 0) sums.setZero(products.cols(), centres.rows());
    AddProduct(sums, products.transpose(), kernel);
  }
  return sums;
}

void LocalFits::Unpack(const double* sums, Neighbourhood& near) const {
  const Index inputs = rows_.x.cols();
  const Index size = inputs + responses_.cols();
  const double total = std::max(sums[size], 1e-100);
  const double scale = 1 / total;
  near.rows = total * effective_rows_ / static_cast<double>(rows_.count());
  near.covariance.resize(inputs, inputs);
  near.cross.resize(inputs, responses_.cols());
  const double* product = sums + size + 1;
  for (Index j = 0; j < inputs; ++j) {
    for (Index i = j; i < size; ++i) {
      const double moment = (*product++ - sums[i] * scale * sums[j]) * scale;
      if (i < inputs) {
        near.covariance(i, j) = near.covariance(j, i) = moment;
      } else {
        near.cross(j, i - inputs) = moment;
      }
    }
  }
}

void LocalFits::ForEachCentre(const Matrix& metric, double dimension, const Visit& visit) const {
  const Matrix points = Multiply(rows_.x, metric);
  const double width = 1.2 * reach_.bandwidth * std::pow(effective_rows_, -1 / (dimension + 4));
  const Index count = centres_.count();
  context_.ParallelFor((count + kCentresPerTask - 1) / kCentresPerTask, [&](Index task) {
    const Index first = task * kCentresPerTask;
    const Matrix centres =
        Multiply(centres_.x.middleRows(first, std::min(kCentresPerTask, count - first)), metric);
    const Matrix sums =
        SumProducts(points, centres,
                    SquaredReaches(points, centres, 2 * width * width,
                                   std::lround(reach_.neighbours * dimension), context_));
    Neighbourhood near;
    for (Index c = 0; c < centres.rows(); ++c) {
      Unpack(&sums(0, c), near);
      visit(first + c, near);
    }
  });
}

Spectrum LocalFits::OpgStep(const Matrix& metric, double dimension) const {
  const Index inputs = rows_.x.cols();
  const Index outputs = responses_.cols();
  Matrix slopes(inputs, outputs * centres_.count());
  ForEachCentre(metric, dimension, [&](Index centre, const Neighbourhood& near) {
    slopes.middleCols(centre * outputs, outputs) =
        std::sqrt(centres_.weights(centre)) *
        Cholesky(near.covariance, kOpgPrior / near.rows).Solve(near.cross);
  });
  return Spectrum(Gram(slopes));
}

Spectrum LocalFits::MaveStep(const Matrix& directions) const {
  const Index inputs = directions.rows();
  const Index k = directions.cols();
  Matrix covariances(inputs * inputs, centres_.count());
  Matrix slope_squares(k * k, centres_.count());
  Matrix sides(inputs * k, centres_.count());
  ForEachCentre(directions, static_cast<double>(k), [&](Index centre, const Neighbourhood& near) {
    const Matrix along = Multiply(directions.transpose(), Multiply(near.covariance, directions));
    const Matrix slopes =
        Cholesky(along, kMavePrior / near.rows).Solve(Multiply(directions.transpose(), near.cross));
    const double weight = centres_.weights(centre);
    Matrix::Map(&covariances(0, centre), inputs, inputs) = near.covariance;
    MultiplyInto(Matrix::Map(&slope_squares(0, centre), k, k), slopes, slopes.transpose(), weight);
    MultiplyInto(Matrix::Map(&sides(0, centre), inputs, k), near.cross, slopes.transpose(), weight);
  });
  const Vector side = sides.rowwise().sum();
  const Vector outer = slope_squares.rowwise().sum();
  const Matrix next =
      SolveDirections(covariances, slope_squares, Matrix::Map(side.data(), inputs, k), directions);
  Spectrum spectrum(Multiply(Multiply(next, Matrix::Map(outer.data(), k, k)), next.transpose()));
  spectrum.values.tail(inputs - k).setZero();
  return spectrum;
}

}  // namespace lsgdr::classic
