#include "gradient_learning/objective.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "kernels/kernels.h"
#include "linalg/large.h"
#include "runtime/require.h"

namespace lsgdr::gradient_learning {
namespace {

// A tile's features stay in the cache between their two uses.
constexpr Index kTileRows = 64;
constexpr Index kMostTasks = 32;
constexpr Index kLeastTaskWork = Index{1} << 21;  // Multiplications.

// Memory arrives faster in order than in the several short streams that a product reads.
void Prefetch(const double* values, Index count) {
  constexpr Index kLineValues = 8;
  for (Index i = 0; i < count; i += kLineValues) __builtin_prefetch(values + i, 0, 2);
}

// The weighted sum of the pairs' squared differences along each axis.
Vector AxisSpreads(const Design& design) {
  Matrix powers;
  Matrix squares;
  design.pairs.Sums(0, design.pair_weights, design.points.cwiseAbs2(), squares);
  design.pairs.Sums(0, design.pair_weights, design.points, powers);
  Vector spreads = Vector::Zero(design.points.rows());
  for (Index j = 0; j < design.rows(); ++j) {
    const auto point = design.points.col(j);
    spreads += squares.col(j) + point.cwiseProduct(powers(0, j) * point - 2 * powers.col(j));
  }
  return spreads.tail(design.dimensions()).cwiseMax(0);
}

}  // namespace

Matrix WithOnes(const Matrix& z) {
  Matrix points(z.rows() + 1, z.cols());
  points.row(0).setOnes();
  points.bottomRows(z.rows()) = z;
  return points;
}

Design::Design(const Matrix& z, const Matrix& row_features, const Vector& weights, Pairs row_pairs,
               double bandwidth)
    : points(WithOnes(z)),
      features(row_features),
      pairs(std::move(row_pairs)),
      pair_weights(pairs.Closeness(bandwidth)) {
  Vector partner_weights(pairs.width());
  for (Index j = 0; j < rows(); ++j) {
    pairs.Take(j, weights, partner_weights);
    // A row's weight enters its own pair once, or heavy rows would count by their square.
    partner_weights(pairs.OwnSlot(j)) = 1;
    pair_weights.col(j).array() *= weights(j) * partner_weights.array();
  }
  pair_weights /= pair_weights.sum();
  spread = pair_weights.cwiseProduct(pairs.squared_distances()).sum();
  Require(spread > 1e-14, "bandwidth is ", bandwidth,
          ", but must be wide enough for some rows to reach others.");
  axis_shares = AxisSpreads(*this) / spread;
}

Design::Design(const Matrix& row_features, const Vector& weights)
    : points(Matrix::Ones(1, weights.size())),
      features(row_features),
      pairs(Pairs::Own(weights.size())),
      pair_weights(weights.transpose() / weights.sum()) {}

void Expand(const Design& design, const Matrix& unknown, Index first, Index count, Matrix& out) {
  const Index dimensions = design.dimensions();
  out.resize(unknown.rows(), count);
  MultiplyInto(out, unknown, design.features.middleCols(first, count));
  for (Index j = 0; j < count; ++j) {
    out(0, j) -= out.col(j).tail(dimensions).dot(design.points.col(first + j).tail(dimensions));
  }
}

double ApplyLoss(const Response& response, Index count, const double* y, const double* weights,
                 double* predictions, double* curvature) {
  auto errors = Vector::Map(predictions, count);
  errors.array() += response.offset;
  if (response.logistic)
    return kernels::Active().logistic_loss(count, y, weights, predictions, curvature);
  errors -= Vector::Map(y, count);
  const auto shares = Vector::Map(curvature, count) = Vector::Map(weights, count);
  const double loss = errors.cwiseAbs2().dot(shares);
  errors.array() *= shares.array();
  return loss;
}

Objective::Objective(const Design& design, const Response& response, double lambda_f,
                     double lambda_gradient, Context& context)
    : design_(design),
      response_(response),
      penalties_(Vector::Constant(design.points.rows(), lambda_gradient * design.spread)),
      context_(context) {
  penalties_(0) = lambda_f;
}

// T*(change(T(unknown))) plus the penalties' part, where T gives the pairs' predictions and T* is
// its adjoint. change(first row, predictions) works on a tile at a time.
template <typename Change>
Matrix Objective::Sweep(const Matrix& unknown, const Change& change) const {
  const Index rows = design_.rows();
  const Index dimensions = design_.dimensions();
  const Index tiles = (rows + kTileRows - 1) / kTileRows;
  const Index tasks =
      std::clamp<Index>(design_.Work() / kLeastTaskWork, 1, std::min(tiles, kMostTasks));
  std::vector<Matrix> parts(tasks);
  context_.ParallelFor(tasks, [&](Index task) {
    parts[task] = design_.ZeroUnknown();
    Matrix local;
    Matrix predictions;
    for (Index tile = task * tiles / tasks; tile < (task + 1) * tiles / tasks; ++tile) {
      const Index first = tile * kTileRows;
      const Index count = std::min(kTileRows, rows - first);
      Prefetch(&design_.features(0, first), design_.features.rows() * count);
      Expand(design_, unknown, first, count, local);
      design_.pairs.Dots(first, local, design_.points, predictions);
      change(first, predictions);
      design_.pairs.Sums(first, predictions, design_.points, local);
      for (Index j = 0; j < count; ++j) {
        local.col(j).tail(dimensions) -=
            local(0, j) * design_.points.col(first + j).tail(dimensions);
      }
      AddProduct(parts[task], local, design_.features.middleCols(first, count).transpose());
    }
  });
  Matrix total = penalties_.asDiagonal() * unknown;
  for (const Matrix& part : parts) total += part;
  return total;
}

Objective::Point Objective::At(Matrix unknown) const {
  Point point;
  point.curvature = LargeMatrix(design_.pairs.width(), design_.rows());
  Vector losses((design_.rows() + kTileRows - 1) / kTileRows);
  point.gradient = Sweep(unknown, [&](Index first, Matrix& predictions) {
    Matrix y(predictions.rows(), predictions.cols());
    design_.pairs.Take(first, response_.y, y);
    losses(first / kTileRows) =
        ApplyLoss(response_, y.size(), y.data(), &design_.pair_weights(0, first),
                  predictions.data(), &point.curvature(0, first));
  });
  point.value = losses.sum() + (penalties_.asDiagonal() * unknown.cwiseAbs2()).sum();
  point.unknown = std::move(unknown);
  return point;
}

Matrix Objective::HessianTimes(const Point& point, const Matrix& direction) const {
  return Sweep(direction, [&](Index first, Matrix& predictions) {
    Vector::Map(predictions.data(), predictions.size()).array() *=
        Vector::Map(&point.curvature(0, first), predictions.size()).array();
  });
}

}  // namespace lsgdr::gradient_learning
