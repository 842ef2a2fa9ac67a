#include "adaptive/smoother.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "learning/gcv.h"
#include "learning/inverse_root.h"
#include "learning/row_blocks.h"
#include "linalg/symmetric.h"
#include "selection/folds.h"

namespace lsgdr::adaptive {
namespace {

// Plain cross-validation is too eager to fit noise.
constexpr double kFreedomCost = 1.2;
// A response that gains less than this beside the first adds nothing to the gradients but cost.
constexpr double kLeastGainShare = 0.03;
// The penalties span this ratio, below which rounding rules, and must leave a share of the rows.
constexpr double kPenaltyRange = 1e-8;
constexpr Index kPenalties = 20;
constexpr double kLeastSpareRows = 0.2;
// The responses are rotated by a smoother with a degree of freedom for so many rows, up to a limit
// and to a share of the centres: enough to see curvature, and too few to follow noise.
constexpr double kRowsPerFreedom = 11.9;
constexpr double kMostFreedom = 30;
constexpr double kMostCentreShare = 0.9;
// Of the points' root mean square. It matters when most points differ by rounding alone.
constexpr double kLeastWidth = 0.01;

// The centres whose kernels are not nearly combinations of others. In few dimensions they are few,
// which saves most of the work. The most distinct go first, as in a pivoted Cholesky factor, but by
// thresholds, so that rounding settles no ties.
Indices DistinctCentres(const Matrix& kernel) {
  const Index count = kernel.rows();
  Indices kept;
  Matrix factor(count, count);
  Vector left = Vector::Ones(count);
  for (const double least : {1e-1, 1e-2, 1e-3, 1e-4}) {
    for (Index j = 0; j < count; ++j) {
      if (left(j) < least) continue;
      const auto rank = static_cast<Index>(kept.size());
      auto column = factor.col(rank);
      column = kernel.col(j);
      AddProduct(column, factor.leftCols(rank), factor.row(j).head(rank).transpose(), -1);
      column /= std::sqrt(left(j));
      left -= column.cwiseAbs2();
      kept.push_back(j);
    }
  }
  return kept;
}

// Over a few pairs for each row that differ; 1 if none do. The rows are in the order of y, so the
// pairs lie at all distances in it.
double TypicalDistance(const Matrix& points) {
  constexpr Index kPairsOfRow = 8;
  const Index count = points.rows();
  std::vector<double> squares;
  for (Index pair = 0; pair < kPairsOfRow; ++pair) {
    const Index shift = 1 + (2 * pair + 1) * count / (4 * kPairsOfRow);
    for (Index i = 0; i < count; ++i) {
      const double square = (points.row(i) - points.row((i + shift) % count)).squaredNorm();
      if (square > 0) squares.push_back(square);
    }
  }
  return squares.empty() ? 1 : std::sqrt(Median(std::move(squares)));
}

// The penalty that leaves about so many degrees of freedom.
double PenaltyFor(double freedom, const Vector& penalties, const Vector& freedoms) {
  Index l = 1;
  while (l + 1 < freedoms.size() && freedoms(l) < freedom) ++l;
  const double part = (freedom - freedoms(l - 1)) / (freedoms(l) - freedoms(l - 1) + 1e-9);
  return penalties(l - 1) * std::pow(penalties(l) / penalties(l - 1), std::clamp(part, 0.0, 1.0));
}

}  // namespace

Smoother::Smoother(const Problem& problem, Matrix points, double width, double share)
    : problem_(problem), points_(std::move(points)) {
  problem.context.Check();
  const Vector weights = problem.weights / problem.design_effect;
  const double rows = weights.sum();
  const double floor = kLeastWidth * points_.norm() / std::sqrt(points_.rows()) + 1e-100;
  unit_ = width * std::max(TypicalDistance(TakeRows(points_, problem.centres)), floor);
  points_ /= unit_;
  const auto all = static_cast<Index>(problem.centres.size());
  const auto used = static_cast<Index>(std::ceil(share * static_cast<double>(all)));
  centres_.resize(used, points_.cols());
  for (Index l = 0; l < used; ++l) centres_.row(l) = points_.row(problem.centres[l * all / used]);
  const Matrix between = GaussianKernel(centres_, centres_, 1);
  const Indices distinct = DistinctCentres(between);
  centres_ = TakeRows(centres_, distinct);

  // The Nystrom features are the kernels times the inverse root of their matrix at the centres.
  // Whitening their Gram matrix instead would square the condition number.
  const Index size = centres_.rows();
  const Index responses = problem.responses.cols();
  const InverseRoot root(TakeColumns(TakeRows(between, distinct), distinct),
                         Vector::Constant(size, 1e-7));
  kernel_.resize(points_.rows(), size);
  const Matrix sums = RowBlocks(points_.rows()).Sum([&](Index first, Index count) {
    auto kernel = kernel_.middleRows(first, count);
    kernel = GaussianKernel(points_.middleRows(first, count), centres_, 1);
    const Matrix features = root.Whiten(kernel);
    const Vector own = weights.segment(first, count);
    Matrix part(size, size + 1 + responses);
    part << WeightedGram(features, own), WeightedProduct(features, own, Vector::Ones(count)),
        WeightedProduct(features, own, problem.responses.middleRows(first, count));
    return part;
  });
  Matrix gram = sums.leftCols(size);
  AddProduct(gram, sums.col(size), sums.col(size).transpose(), -1 / rows);
  const Tridiagonal reduced(gram);
  const double largest = gram.norm() + 1e-6 * rows;
  const Gcv gcv{LogGrid(largest, kPenaltyRange * largest, kPenalties), rows, kFreedomCost, 1,
                kLeastSpareRows};
  const Vector freedoms = reduced.Freedoms(gcv.penalties);

  // A row for each response.
  Matrix products = reduced.Rotated(sums.rightCols(responses).transpose());
  const double reach = std::min(
      {kMostCentreShare * static_cast<double>(size), rows / kRowsPerFreedom, kMostFreedom});
  const Matrix damped = reduced.RotatedPath(
      products, Vector::Constant(1, PenaltyFor(reach, gcv.penalties, freedoms)));
  products =
      Multiply(Spectrum(Multiply(damped, products.transpose())).vectors.transpose(), products);

  const Matrix path = reduced.RotatedPath(products, gcv.penalties);
  Matrix chosen(responses, size);
  Index useful = 0;
  double first_gain = 0;
  for (Index c = 0; c < responses; ++c) {
    const auto explained = [&](Index l) {
      const auto solution = path.row(l * responses + c);
      return solution.dot(products.row(c) + gcv.penalties(l) * solution) / rows;
    };
    const Gcv::Choice choice = gcv.Best(freedoms, Vector::NullaryExpr(freedoms.size(), explained));
    score_ += rows * std::log(std::min(choice.error, 1.0));
    if (c == 0) first_gain = std::max(1 - choice.error, 0.0);
    if (c > 0 && 1 - choice.error <= kLeastGainShare * first_gain) continue;
    const Index step = (gcv.penalties.array() > choice.penalty).count();
    chosen.row(useful++) = path.row(step * responses + c) / std::sqrt(choice.error);
  }
  coefficients_ = Multiply(root.upper, reduced.Rotated(chosen.topRows(useful), true).transpose());
}

Matrix Smoother::Values(const Matrix& points) const {
  return Multiply(GaussianKernel(points / unit_, centres_, 1), coefficients_);
}

Matrix Smoother::OuterProduct() const {
  const Index dims = points_.cols();
  const Matrix sum = RowBlocks(points_.rows()).Sum([&](Index first, Index count) {
    const auto kernel = kernel_.middleRows(first, count);
    const Matrix values = Multiply(kernel, coefficients_);
    Matrix outer = Matrix::Zero(dims, dims);
    for (Index c = 0; c < coefficients_.cols(); ++c) {
      Matrix gradients = Multiply(kernel, Matrix(coefficients_.col(c).asDiagonal() * centres_));
      gradients -= values.col(c).asDiagonal() * points_.middleRows(first, count);
      outer += WeightedGram(gradients, problem_.weights.segment(first, count));
    }
    return outer;
  });
  return sum / problem_.rows();
}

void RunSmoothers(const Problem& problem, Index count, const std::function<void(Index)>& task) {
  constexpr Index kAmpleRows = 2000;
  if (problem.count() < kAmpleRows) return problem.context.ParallelFor(count, task);
  for (Index index = 0; index < count; ++index) task(index);
}

}  // namespace lsgdr::adaptive
