#include "screening/responses.h"

#include <algorithm>
#include <cmath>

#include "learning/gcv.h"
#include "linalg/symmetric.h"
#include "selection/folds.h"
#include "target/target_type.h"

namespace lsgdr {
namespace {

constexpr Index kMostPartners = 6;
constexpr Index kMostControls = 12;

Matrix Beside(const Matrix& left, const Matrix& right) {
  Matrix both(left.rows(), left.cols() + right.cols());
  both.leftCols(left.cols()) = left;
  both.rightCols(right.cols()) = right;
  return both;
}

// A constant, a quartic in each input, and products of the first few. The factors make the ridge
// penalty fall harder on the higher terms.
Matrix Terms(const Matrix& found) {
  const Matrix t = Squash(found);
  const Index count = t.cols();
  const Index partners = std::min(count, kMostPartners);
  Matrix terms(t.rows(), 1 + 4 * count + partners * (partners - 1) / 2);
  const Eigen::ArrayXXd squares = t.array().square();
  terms.col(0).setConstant(100);
  terms.middleCols(1, count) = t;
  terms.middleCols(1 + count, count) = 0.6 * (squares - 0.6);
  terms.middleCols(1 + 2 * count, count) = 0.4 * t.array() * (squares - 1.4);
  terms.middleCols(1 + 3 * count, count) = 0.2 * (squares * (squares - 2.4) + 0.6);
  Index next = 1 + 4 * count;
  for (Index a = 1; a < partners; ++a) {
    for (Index b = 0; b < a; ++b) terms.col(next++) = 0.5 * t.col(a).cwiseProduct(t.col(b));
  }
  return terms;
}

// Ridge regressions on fixed terms, each with its penalty by generalised cross-validation.
class Smoother {
 public:
  Smoother(const Matrix& terms, const Sample& sample)
      : sample_(sample),
        roots_(sample.weights.cwiseSqrt()),
        scaled_(roots_.asDiagonal() * terms),
        spectrum_(Gram(scaled_.transpose())) {}

  Matrix Coefficients(const Matrix& columns) const {
    const Matrix scaled = roots_.asDiagonal() * columns;
    Matrix moments = Multiply(spectrum_.vectors.transpose(), Multiply(scaled_.transpose(), scaled));
    const Vector values = spectrum_.values.cwiseMax(0);
    const double rows = sample_.effective_rows;
    const Gcv gcv{LogGrid(1e4, 1e-2, 13), rows, 1.4, 0, 1 / rows};
    for (Index c = 0; c < columns.cols(); ++c) {
      const double total = scaled.col(c).squaredNorm() + 1e-300;
      moments.col(c).array() /= values.array() + gcv.Choose(values, moments.col(c), total).penalty;
    }
    return Multiply(spectrum_.vectors, moments);
  }

 private:
  const Sample& sample_;
  Vector roots_;
  Matrix scaled_;
  Spectrum spectrum_;
};

// Gram-Schmidt, which keeps the columns' order and meaning. With the ridge, a column that depends
// on the earlier ones comes out short, and is dropped.
struct Orthonormal {
  Orthonormal(const Matrix& columns, const Vector& shares) {
    const Matrix scaled = shares.cwiseSqrt().asDiagonal() * columns;
    mixing = Cholesky(Gram(scaled.transpose()), 1e-6)
                 .Whiten(Matrix::Identity(columns.cols(), columns.cols()));
    lengths = Multiply(scaled, mixing).colwise().norm();
  }

  // What gives those from `first` to before `end` that are not dropped.
  Matrix Part(Index first, Index end) const {
    Indices kept;
    for (Index c = first; c < end; ++c) {
      if (lengths(c) > 0.99) kept.push_back(c);
    }
    return TakeColumns(mixing, kept);
  }

  Matrix mixing;
  Vector lengths;
};

// A constant, and the features of y.
Matrix TargetFeatures(const Archive& fitted, const Rows& rows) {
  return Beside(Vector::Ones(rows.count()),
                TargetTypeOf(rows.schema()).PlannedFeatures(fitted, rows));
}

// The errors of the mean, in units of their typical size.
Matrix Errors(const Archive& fitted, const Matrix& terms, const Rows& rows) {
  return (Multiply(TargetFeatures(fitted, rows), fitted.Array("decorrelate")) -
          Multiply(terms, fitted.Array("mean"))) *
         fitted.Array("units").col(0).asDiagonal();
}

Matrix LogSizes(const Matrix& errors, Index targets) {
  return (errors.leftCols(targets).array().abs() + 0.5).log();
}

// For numbers: each target's error, weighted by its precision; what is unexplained of its size;
// and the errors of the waves.
Matrix RawResiduals(const Archive& fitted, const Matrix& terms, const Rows& rows) {
  Matrix errors = Errors(fitted, terms, rows);
  if (!fitted.Has("spread")) return errors;
  const Index targets = fitted.Array("spread").cols();
  const Matrix spread = Multiply(terms, fitted.Array("spread"));
  const Eigen::ArrayXXd precision = (-spread.array().max(-1.5).min(1.5)).exp();
  const Matrix means =
      Squash((errors.leftCols(targets).array() * precision).matrix()).array() * precision;
  return Beside(Beside(means, LogSizes(errors, targets) - spread),
                errors.rightCols(errors.cols() - targets));
}

// A constant, the controls and the residuals, before they are made orthonormal.
Matrix Unmixed(const Archive& fitted, const Matrix& found, const Rows& rows) {
  const Matrix terms = Terms(found);
  return Beside(terms.leftCols(1 + std::min(found.cols(), kMostControls)),
                RawResiduals(fitted, terms, rows));
}

}  // namespace

Archive Responses::Fit(const Sample& sample, const Matrix& found) {
  const TargetType& type = TargetTypeOf(sample.schema());
  Archive fitted = type.PlanFeatures(sample);
  const Matrix terms = Terms(found);
  const Smoother smoother(terms, sample);
  const Vector shares = sample.weights / sample.weights.sum();
  // Each feature gets its own penalty. Were some nearly dependent, a combination of their errors
  // would be a function of the found inputs alone, and would find every input that is like those.
  const Matrix features = TargetFeatures(fitted, sample);
  fitted.Set("decorrelate", Orthonormal(features, shares).Part(1, features.cols()));
  const Matrix described = Multiply(features, fitted.Array("decorrelate"));
  fitted.Set("mean", smoother.Coefficients(described));
  const Matrix sizes = (described - Multiply(terms, fitted.Array("mean"))).cwiseAbs();
  fitted.Set("units", Multiply(sizes.transpose(), shares).cwiseMax(1e-12).cwiseInverse());
  if (const Index spreading = std::min(fitted.Count("spreading"), described.cols());
      spreading > 0) {
    fitted.Set("spread", smoother.Coefficients(LogSizes(Errors(fitted, terms, sample), spreading)));
  }

  const Orthonormal all(Unmixed(fitted, found, sample), shares);
  const Index first_residual = 1 + std::min(found.cols(), kMostControls);
  fitted.Set("controls", all.Part(1, first_residual));
  fitted.Set("residuals", all.Part(first_residual, all.lengths.size()));
  return fitted;
}

Responses::Values Responses::At(const Matrix& found, const Rows& rows) const {
  const Matrix unmixed = Unmixed(fitted_, found, rows);
  Values values{Multiply(unmixed, fitted_.Array("residuals")), Matrix(rows.count(), 0),
                Multiply(unmixed, fitted_.Array("controls"))};
  if (values.residuals.cols() > 0) {
    values.products = values.residuals.col(0).asDiagonal() *
                      Squash(found.leftCols(std::min(found.cols(), kMostPartners)));
  }
  return values;
}

}  // namespace lsgdr
