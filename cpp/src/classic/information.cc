#include "classic/information.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "classic/responses.h"

namespace lsgdr::classic {
namespace {

// On class codes, so narrow a kernel is the indicator of equal labels.
constexpr double kClassWidth = 0.1;

// A kernel on each fold's rows, times the root of their weights, and its sums of squares.
struct FoldKernels {
  FoldKernels(const std::vector<Rows>& folds, const std::vector<Matrix>& points,
              const Matrix& centres, double width)
      : sigma(width), total(Matrix::Zero(centres.rows(), centres.rows())) {
    for (std::size_t f = 0; f < folds.size(); ++f) {
      values.emplace_back(folds[f].weights.cwiseSqrt().asDiagonal() *
                          ExactKernel(points[f], centres, sigma));
      squares.push_back(Gram(values.back().transpose()));
      total += squares.back();
    }
  }

  double sigma;
  std::vector<Matrix> values;
  std::vector<Matrix> squares;
  Matrix total;
};

// The held-out h' alpha - alpha' H alpha / 2 - 1 / 2 for each penalty.
Vector HeldOut(const std::vector<Rows>& folds, const FoldKernels& k, const FoldKernels& l,
               const Vector& lambdas) {
  const auto count = static_cast<Index>(folds.size());
  Matrix pairs(k.total.rows(), count);
  Vector weights(count);
  for (Index f = 0; f < count; ++f) {
    pairs.col(f) = k.values[f].cwiseProduct(l.values[f]).colwise().sum();
    weights(f) = folds[f].weights.sum();
  }
  Vector scores = Vector::Constant(lambdas.size(), -0.5);
  for (Index f = 0; f < count; ++f) {
    const double held = std::max(weights(f), 1e-100);
    const double rest = std::max(weights.sum() - held, 1e-3 * held);
    const Matrix square = (k.total - k.squares[f]).cwiseProduct(l.total - l.squares[f]);
    const Vector side = (pairs.rowwise().sum() - pairs.col(f)) / rest;
    const Matrix held_square = k.squares[f].cwiseProduct(l.squares[f]) / (held * held);
    for (Index i = 0; i < lambdas.size(); ++i) {
      const Vector alpha = Cholesky(square / (rest * rest), lambdas(i)).Solve(side);
      const Vector fitted = Multiply(held_square, alpha);
      scores(i) += alpha.dot(pairs.col(f) - held * fitted / 2) / weights.sum();
    }
  }
  return scores;
}

}  // namespace

RatioModel TuneRatio(const std::vector<Rows>& folds, const Rows& centres, const Matrix& directions,
                     Context& context) {
  std::vector<Matrix> projections;
  std::vector<Matrix> targets;
  double rows = 0;
  for (const Rows& fold : folds) {
    rows += fold.weights.sum();
    projections.push_back(Multiply(fold.x, directions));
    targets.push_back(fold.y);
  }
  std::vector<FoldKernels> on_x;
  std::vector<FoldKernels> on_y;
  const double distance = std::sqrt(static_cast<double>(directions.cols()));
  const double y_distance = MedianDistance(centres.y);
  for (const double width : {0.4, 0.8, 1.6}) {
    context.Check();
    on_x.emplace_back(folds, projections, Multiply(centres.x, directions), width * distance);
    if (centres.classes == 0) on_y.emplace_back(folds, targets, centres.y, width * y_distance);
  }
  if (centres.classes > 0) on_y.emplace_back(folds, targets, centres.y, kClassWidth);

  // Smaller penalties can fit the ratio better, but on few rows the ascent then fits noise.
  const Vector lambdas = Eigen::Vector3d(3, 0.3, 0.03) * std::min(1.0, 500 / rows);
  std::vector<RatioModel> models(on_x.size() * on_y.size());
  context.ParallelFor(static_cast<Index>(models.size()), [&](Index task) {
    const FoldKernels& k = on_x[task / on_y.size()];
    const FoldKernels& l = on_y[task % on_y.size()];
    Index best = 0;
    const double held_out = HeldOut(folds, k, l, lambdas).maxCoeff(&best);
    models[task] = {k.sigma, l.sigma, lambdas(best), held_out};
  });
  return *std::max_element(models.begin(), models.end(),
                           [](const auto& a, const auto& b) { return a.held_out < b.held_out; });
}

Information::Information(const Rows& rows, const Rows& centres, const Matrix& start,
                         const RatioModel& model, Context& context)
    : rows_(rows),
      centres_(Multiply(centres.x, start)),
      target_centres_(centres.y),
      model_(model),
      context_(context),
      shares_(rows.weights / rows.weights.sum()) {
  target_square_ = SumBlocks(rows.count(), context, [&](Index first, Index size) {
    const Matrix l = shares_.segment(first, size).cwiseSqrt().asDiagonal() * KernelOnY(first, size);
    return Gram(l.transpose());
  });
}

Matrix Information::KernelOnX(Index first, Index size, const Matrix& directions) const {
  return GaussianKernel(Multiply(rows_.x.middleRows(first, size), directions), centres_,
                        model_.sigma);
}

Matrix Information::KernelOnY(Index first, Index size) const {
  return ExactKernel(rows_.y.middleRows(first, size), target_centres_, model_.sigma_y);
}

Information::Estimate Information::At(Matrix directions) const {
  const Index count = centres_.rows();
  // The kernel's mean square, with h in one more column.
  const Matrix sums = SumBlocks(rows_.count(), context_, [&](Index first, Index size) {
    const Vector roots = shares_.segment(first, size).cwiseSqrt();
    Matrix k = KernelOnX(first, size, directions);
    k.array().colwise() *= roots.array();
    Matrix part = Matrix::Zero(count, count + 1);
    AddLowerGram(part.leftCols(count), k.transpose());
    k.array() *= KernelOnY(first, size).array();
    part.col(count) = Multiply(roots.transpose(), k).transpose();
    return part;
  });
  Vector alpha = Cholesky(sums.leftCols(count).cwiseProduct(target_square_), model_.lambda)
                     .Solve(sums.col(count));
  const double value = (alpha.dot(sums.col(count)) - 1) / 2;
  return {std::move(directions), std::move(alpha), value};
}

Matrix Information::Gradient(const Estimate& estimate) const {
  const Matrix coupling = Gram(estimate.alpha).cwiseProduct(target_square_);
  const Matrix sum = SumBlocks(rows_.count(), context_, [&](Index first, Index size) {
    const auto z = rows_.x.middleRows(first, size);
    const Matrix k = KernelOnX(first, size, estimate.directions);
    // The derivative with respect to the logarithm of each kernel value.
    Matrix pull = KernelOnY(first, size) * estimate.alpha.asDiagonal();
    AddProduct(pull, k, coupling, -1);
    pull.array() *= k.array().colwise() * shares_.segment(first, size).array();
    // The sum of pull z (u - c)' over rows and centres.
    Matrix offsets = Multiply(pull, Vector::Ones(centres_.rows())).asDiagonal() *
                     Multiply(z, estimate.directions);
    AddProduct(offsets, pull, centres_, -1);
    return Multiply(z.transpose(), offsets);
  });
  return sum / (-model_.sigma * model_.sigma);
}

}  // namespace lsgdr::classic
