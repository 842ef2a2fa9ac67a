#include "screening/responses.h"

#include <algorithm>
#include <cmath>

#include "learning/gcv.h"
#include "learning/row_blocks.h"
#include "linalg/shared.h"
#include "linalg/symmetric.h"
#include "selection/folds.h"
#include "statistics/weighted.h"
#include "target/target_type.h"

namespace lsgdr {
namespace {

constexpr Index kMostPartners = 6;
constexpr Index kMostControls = 12;
// Residuals that are overfitted hide the next input, so a degree of freedom counts for more than 1.
constexpr double kFreedomCharge = 1.4;
// A column that is shorter after Gram and Schmidt depends on the earlier ones.
constexpr double kWholeLength = 0.99;
// In typical errors. It keeps the logarithm of an error's size finite.
constexpr double kErrorFloor = 0.5;
// A fitted log scale is held within this, so that no few rows carry a score.
constexpr double kMostLogScale = 1.5;

Matrix Beside(const Matrix& left, const Matrix& right) {
  Matrix both(left.rows(), left.cols() + right.cols());
  both.leftCols(left.cols()) = left;
  both.rightCols(right.cols()) = right;
  return both;
}

// A constant, a quartic in each input, and products of the first few. The polynomials are about
// orthogonal for a squashed normal input, and their factors make the ridge penalty fall harder on
// the higher ones.
Matrix Terms(const Matrix& found) {
  const Index count = found.cols();
  const Index partners = std::min(count, kMostPartners);
  Matrix terms(found.rows(), 1 + 4 * count + partners * (partners - 1) / 2);
  terms.col(0).setConstant(100);
  auto t = terms.middleCols(1, count);
  ShareColumns(found.rows(), count, 4 * kLightEffort, [&](Index j) {
    t.col(j) = Squash(found.col(j));
    const Eigen::ArrayXd squares = t.col(j).array().square();
    terms.col(1 + count + j) = 0.6 * (squares - 0.6);
    terms.col(1 + 2 * count + j) = 0.4 * t.col(j).array() * (squares - 1.4);
    terms.col(1 + 3 * count + j) = 0.2 * (squares * (squares - 2.4) + 0.6);
  });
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
        terms_(terms),
        spectrum_(RowBlocks(terms.rows()).Sum([&](Index first, Index count) {
          return WeightedGram(terms.middleRows(first, count), sample.weights.segment(first, count));
        })) {}

  Matrix Coefficients(const Matrix& columns) const {
    Matrix moments =
        Multiply(spectrum_.vectors.transpose(), WeightedProduct(terms_, sample_.weights, columns));
    const Vector values = spectrum_.values.cwiseMax(0);
    const double rows = sample_.effective_rows;
    const Gcv gcv{LogGrid(1e4, 1e-2, 13), rows, kFreedomCharge, 0, 1 / rows};
    for (Index c = 0; c < columns.cols(); ++c) {
      const double total = columns.col(c).cwiseAbs2().dot(sample_.weights) + 1e-300;
      moments.col(c).array() /= values.array() + gcv.Choose(values, moments.col(c), total).penalty;
    }
    return Multiply(spectrum_.vectors, moments);
  }

 private:
  const Sample& sample_;
  const Matrix& terms_;
  Spectrum spectrum_;
};

// Gram-Schmidt, which keeps the columns' order and meaning. With the ridge, a column that depends
// on the earlier ones comes out short, and is dropped.
struct Orthonormal {
  Orthonormal(const Matrix& columns, const Vector& shares) {
    const Matrix gram = WeightedGram(columns, shares);
    mixing = Cholesky(gram, 1e-6).Whiten(Matrix::Identity(columns.cols(), columns.cols()));
    lengths = Multiply(gram, mixing).cwiseProduct(mixing).colwise().sum().cwiseMax(0).cwiseSqrt();
  }

  // What gives those from `first` to before `end` that are not dropped.
  Matrix Part(Index first, Index end) const {
    Indices kept;
    for (Index c = first; c < end; ++c) {
      if (lengths(c) > kWholeLength) kept.push_back(c);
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

// Of the mean, where `described` is the decorrelated features of y.
Matrix Errors(const Archive& fitted, const Matrix& terms, const Matrix& described) {
  return described - Multiply(terms, fitted.Array("mean"));
}

Matrix LogSizes(const Matrix& errors, Index targets) {
  return (errors.leftCols(targets).array().abs() + kErrorFloor).log();
}

// For numbers: each target's error, weighted by its precision; what is unexplained of its size;
// and the errors of the waves. `errors` are in units of their typical size.
Matrix RawResiduals(const Archive& fitted, const Matrix& terms, const Matrix& errors) {
  if (!fitted.Has("spread")) return errors;
  const Index targets = fitted.Array("spread").cols();
  const Matrix spread = Multiply(terms, fitted.Array("spread"));
  const Eigen::ArrayXXd precision = (-spread.array().max(-kMostLogScale).min(kMostLogScale)).exp();
  const Matrix means =
      Squash((errors.leftCols(targets).array() * precision).matrix()).array() * precision;
  return Beside(Beside(means, LogSizes(errors, targets) - spread),
                errors.rightCols(errors.cols() - targets));
}

// A constant, the controls and the residuals, before they are made orthonormal.
Matrix Unmixed(const Archive& fitted, const Matrix& terms, Index found, const Matrix& errors) {
  return Beside(terms.leftCols(1 + std::min(found, kMostControls)),
                RawResiduals(fitted, terms, errors));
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
  Matrix errors = Errors(fitted, terms, described);
  fitted.Set("units",
             Multiply(errors.cwiseAbs().transpose(), shares).cwiseMax(1e-12).cwiseInverse());
  errors *= fitted.Array("units").col(0).asDiagonal();
  if (const Index spreading = std::min(fitted.Count("spreading"), errors.cols()); spreading > 0)
    fitted.Set("spread", smoother.Coefficients(LogSizes(errors, spreading)));

  const Orthonormal all(Unmixed(fitted, terms, found.cols(), errors), shares);
  const Index first_residual = 1 + std::min(found.cols(), kMostControls);
  fitted.Set("controls", all.Part(1, first_residual));
  fitted.Set("residuals", all.Part(first_residual, all.lengths.size()));
  return fitted;
}

Responses::Values Responses::At(const Matrix& found, const Rows& rows) const {
  const Matrix terms = Terms(found);
  const Matrix described = Multiply(TargetFeatures(fitted_, rows), fitted_.Array("decorrelate"));
  const Matrix unmixed =
      Unmixed(fitted_, terms, found.cols(),
              Errors(fitted_, terms, described) * fitted_.Array("units").col(0).asDiagonal());
  Values values{Multiply(unmixed, fitted_.Array("residuals")), Matrix(rows.count(), 0),
                Multiply(unmixed, fitted_.Array("controls"))};
  if (values.residuals.cols() > 0) {
    values.products = values.residuals.col(0).asDiagonal() *
                      Squash(found.leftCols(std::min(found.cols(), kMostPartners)));
  }
  return values;
}

}  // namespace lsgdr
