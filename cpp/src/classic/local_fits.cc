#include "classic/local_fits.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "classic/knob.h"

namespace lsgdr::classic {
namespace {

constexpr Index kCentresPerTask = 4;
constexpr Index kBufferRows = 128;
// Taken off the kernel's root, so that distant rows drop out without a jump in their weight.
constexpr double kRootFloor = 0.01;

// Where rows are sparse, the kernel widens until it reaches this many.
double SquaredReach(const Eigen::Ref<const Vector>& distances, double usual, Index least_rows) {
  least_rows = std::min(least_rows, distances.size() - 1);
  if ((distances.array() <= usual).count() > least_rows) return usual;
  Vector sorted = distances;
  std::nth_element(sorted.begin(), sorted.begin() + least_rows, sorted.end());
  return sorted(least_rows);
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

LocalFits::LocalFits(const Rows& rows, const Matrix& responses, Rows centres, double bandwidth,
                     Context& context)
    : rows_(rows),
      centres_(std::move(centres)),
      bandwidth_(bandwidth),
      effective_rows_(rows.effective()),
      context_(context),
      columns_(rows.z.cols() + responses.cols() + 1, rows.count()) {
  columns_ << rows.z.transpose(), responses.transpose(), Matrix::Ones(1, rows.count());
  const double worth = effective_rows_ / static_cast<double>(rows.count());
  columns_.array().rowwise() *= (worth * rows.weights).array().sqrt().transpose();
  centres_.weights /= centres_.weights.sum();
}

LocalFits::Neighbourhood LocalFits::Gather(const Eigen::Ref<const Vector>& roots,
                                           Matrix& buffer) const {
  const Index size = columns_.rows();
  Matrix sums = Matrix::Zero(size, size);
  Index filled = 0;
  for (Index i = 0; i < roots.size(); ++i) {
    const double root = roots(i) - kRootFloor;
    if (root <= 0) continue;
    const double* from = &columns_(0, i);
    double* to = &buffer(0, filled);
    for (Index j = 0; j < size; ++j) to[j] = root * from[j];
    if (++filled == kBufferRows) AddLowerGram(sums, buffer.leftCols(std::exchange(filled, 0)));
  }
  AddLowerGram(sums, buffer.leftCols(filled));
  Symmetrise(sums);
  const double total = std::max(sums(size - 1, size - 1), 1e-100);
  sums /= total;
  const Index inputs = rows_.z.cols();
  const Vector mean = sums.col(size - 1);
  AddProduct(sums.topRows(inputs), mean.head(inputs), mean.transpose(), -1);
  return {sums.topLeftCorner(inputs, inputs), sums.block(0, inputs, inputs, size - 1 - inputs),
          total};
}

void LocalFits::ForEachCentre(const Matrix& metric, double dimension, const Visit& visit) const {
  const Matrix points = Multiply(rows_.z, metric);
  const Matrix centres = Multiply(centres_.z, metric);
  const double width =
      Knob("C", 1.2) * bandwidth_ * std::pow(effective_rows_, -1 / (dimension + 4));
  const auto least_rows = static_cast<Index>(Knob("NN", 2) * dimension + 0.5);
  context_.ParallelFor((centres.rows() + kCentresPerTask - 1) / kCentresPerTask, [&](Index task) {
    const Index first = task * kCentresPerTask;
    const Index count = std::min(kCentresPerTask, centres.rows() - first);
    Matrix roots = SquaredDistances(points, centres.middleRows(first, count));
    Matrix buffer(columns_.rows(), kBufferRows);
    for (Index c = 0; c < count; ++c) {
      ExpInPlace(roots.col(c), -0.5 / SquaredReach(roots.col(c), 2 * width * width, least_rows));
      visit(first + c, Gather(roots.col(c), buffer));
    }
  });
}

Spectrum LocalFits::OpgStep(const Matrix& metric, double dimension) const {
  const Index inputs = rows_.z.cols();
  const Index outputs = columns_.rows() - 1 - inputs;
  Matrix slopes(inputs, outputs * centres_.count());
  const double ridge = Knob("RIDGE", 1), tp = Knob("TP", 0);
  ForEachCentre(metric, dimension, [&](Index centre, const Neighbourhood& near) {
    // One row's worth of prior shrinks the slopes where rows are few, in place of trimming them.
    slopes.middleCols(centre * outputs, outputs) =
        std::sqrt(centres_.weights(centre) * std::pow(near.rows, tp)) *
        Cholesky(near.covariance, ridge / near.rows).Solve(near.cross);
  });
  return Spectrum(Gram(slopes));
}

Spectrum LocalFits::MaveStep(const Matrix& directions) const {
  const Index inputs = directions.rows();
  const Index k = directions.cols();
  Matrix covariances(inputs * inputs, centres_.count());
  Matrix slope_squares(k * k, centres_.count());
  Matrix sides(inputs * k, centres_.count());
  const double ridge = Knob("MRIDGE", 0.1), tp = Knob("MTP", 0);
  ForEachCentre(directions, static_cast<double>(k), [&](Index centre, const Neighbourhood& near) {
    const Matrix along = Multiply(directions.transpose(), Multiply(near.covariance, directions));
    const Matrix slopes =
        Cholesky(along, ridge / near.rows).Solve(Multiply(directions.transpose(), near.cross));
    const double weight = centres_.weights(centre) * std::pow(near.rows, tp);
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
