#include "screening/responses.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "linalg/symmetric.h"
#include "selection/folds.h"

namespace lsgdr {
namespace {

constexpr Index kQuantiles = 33;
// The sums of a pass grow with the number of responses, so these bound it.
constexpr Index kMostIndicators = 32;
constexpr Index kMostTargetsWithShape = 3;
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
    const Eigen::ArrayXd values = spectrum_.values.cwiseMax(0);
    for (Index c = 0; c < columns.cols(); ++c) {
      double best = std::numeric_limits<double>::infinity();
      double chosen = 1e4;
      for (const double penalty : LogGrid(1e4, 1e-2, 13)) {
        const double error =
            scaled.col(c).squaredNorm() -
            (moments.col(c).array().square() * (values + 2 * penalty) / (values + penalty).square())
                .sum();
        const double room = sample_.effective_rows - 1.4 * (values / (values + penalty)).sum();
        if (room > 1 && error / (room * room) < best) {
          best = error / (room * room);
          chosen = penalty;
        }
      }
      moments.col(c).array() /= values + chosen;
    }
    return Multiply(spectrum_.vectors, moments);
  }

 private:
  const Sample& sample_;
  Vector roots_;
  Matrix scaled_;
  Spectrum spectrum_;
};

// Of each target, at evenly spaced levels from 0.005 to 0.995.
Matrix Quantiles(const Matrix& y) {
  Matrix quantiles(kQuantiles, y.cols());
  for (Index t = 0; t < y.cols(); ++t) {
    Vector sorted = y.col(t);
    std::sort(sorted.begin(), sorted.end());
    const Index last = sorted.size() - 1;
    // Where nearly all targets tie, trimming would leave a constant.
    const Index trim = sorted(last / 200) < sorted(last - last / 200) ? last / 200 : 0;
    for (Index q = 0; q < kQuantiles; ++q) {
      quantiles(q, t) = sorted(trim + (last - 2 * trim) * q / (kQuantiles - 1));
    }
  }
  return quantiles;
}

// Interpolates the share of the quantiles that lie below the value.
double Level(const Eigen::Ref<const Vector>& quantiles, double value) {
  const auto [low, high] = std::equal_range(quantiles.begin(), quantiles.end(), value);
  if (high == quantiles.begin()) return 0;
  if (low == quantiles.end()) return 1;
  const auto place = static_cast<double>(low - quantiles.begin());
  const double within =
      low == high ? (value - *low) / (*low - *(low - 1)) : static_cast<double>(high - low - 1) / 2;
  return (place + within) / (kQuantiles - 1);
}

// Class indicators, or the winsorised targets followed by waves in their ranks.
Matrix Describe(const Archive& fitted, const Matrix& y) {
  const Index indicators = fitted.Count("indicators");
  if (indicators > 0) {
    return Matrix::NullaryExpr(y.rows(), indicators, [&](Index i, Index c) {
      return static_cast<Index>(y(i, 0)) % indicators == c ? 1.0 : 0.0;
    });
  }
  const Matrix& quantiles = fitted.Array("quantiles");
  const Index targets = y.cols();
  const Index waves = targets <= kMostTargetsWithShape ? 3 : 0;
  Matrix columns(y.rows(), targets * (1 + waves));
  for (Index t = 0; t < targets; ++t) {
    columns.col(t) = y.col(t).cwiseMax(quantiles(0, t)).cwiseMin(quantiles(kQuantiles - 1, t));
    for (Index i = 0; waves > 0 && i < y.rows(); ++i) {
      const double angle = 3.141592653589793 * Level(quantiles.col(t), y(i, t));
      for (Index w = 1; w <= waves; ++w) {
        columns(i, w * targets + t) = std::cos(static_cast<double>(w) * angle);
      }
    }
  }
  return columns;
}

// The errors of the mean, in units of their typical size.
Matrix Errors(const Archive& fitted, const Matrix& terms, const Matrix& y) {
  return (Describe(fitted, y) - Multiply(terms, fitted.Array("mean"))) *
         fitted.Array("units").col(0).asDiagonal();
}

Matrix LogSizes(const Matrix& errors, Index targets) {
  return (errors.leftCols(targets).array().abs() + 0.5).log();
}

// For numbers: each target's error, weighted by its precision; what is unexplained of its size;
// and the errors of the waves.
Matrix RawResiduals(const Archive& fitted, const Matrix& terms, const Matrix& y) {
  Matrix errors = Errors(fitted, terms, y);
  if (!fitted.Has("spread")) return errors;
  const Index targets = y.cols();
  const Matrix spread = Multiply(terms, fitted.Array("spread"));
  const Eigen::ArrayXXd precision = (-spread.array().max(-1.5).min(1.5)).exp();
  const Matrix means =
      Squash((errors.leftCols(targets).array() * precision).matrix()).array() * precision;
  return Beside(Beside(means, LogSizes(errors, targets) - spread),
                errors.rightCols(errors.cols() - targets));
}

// A constant, the controls and the residuals, before they are made orthonormal.
Matrix Unmixed(const Archive& fitted, const Matrix& found, const Matrix& y) {
  const Matrix terms = Terms(found);
  return Beside(terms.leftCols(1 + std::min(found.cols(), kMostControls)),
                RawResiduals(fitted, terms, y));
}

}  // namespace

Archive Responses::Fit(const Sample& sample, const Matrix& found) {
  Archive fitted;
  fitted.SetCount("indicators", std::min(sample.classes, kMostIndicators));
  fitted.Set("quantiles", Quantiles(sample.y));
  const Matrix terms = Terms(found);
  const Smoother smoother(terms, sample);
  const Matrix described = Describe(fitted, sample.y);
  const Vector shares = sample.weights / sample.weights.sum();
  fitted.Set("mean", smoother.Coefficients(described));
  const Matrix sizes = (described - Multiply(terms, fitted.Array("mean"))).cwiseAbs();
  fitted.Set("units", Multiply(sizes.transpose(), shares).cwiseMax(1e-12).cwiseInverse());
  if (sample.classes == 0) {
    fitted.Set("spread",
               smoother.Coefficients(LogSizes(Errors(fitted, terms, sample.y), sample.y.cols())));
  }

  // Gram-Schmidt keeps the columns' order and meaning. With the ridge, a column that depends on
  // the earlier ones comes out short, and is dropped.
  const Matrix unmixed = shares.cwiseSqrt().asDiagonal() * Unmixed(fitted, found, sample.y);
  const Index count = unmixed.cols();
  const Matrix mixing =
      Cholesky(Gram(unmixed.transpose()), 1e-6).Whiten(Matrix::Identity(count, count));
  const Vector lengths = Multiply(unmixed, mixing).colwise().norm();
  const Index first_residual = 1 + std::min(found.cols(), kMostControls);
  Indices controls;
  Indices residuals;
  for (Index c = 1; c < count; ++c) {
    if (lengths(c) > 0.99) (c < first_residual ? controls : residuals).push_back(c);
  }
  fitted.Set("controls", TakeColumns(mixing, controls));
  fitted.Set("residuals", TakeColumns(mixing, residuals));
  return fitted;
}

Responses::Values Responses::At(const Matrix& found, const Matrix& y) const {
  const Matrix unmixed = Unmixed(fitted_, found, y);
  Values values{Multiply(unmixed, fitted_.Array("residuals")), Matrix(y.rows(), 0),
                Multiply(unmixed, fitted_.Array("controls"))};
  if (values.residuals.cols() > 0) {
    values.products = values.residuals.col(0).asDiagonal() *
                      Squash(found.leftCols(std::min(found.cols(), kMostPartners)));
  }
  return values;
}

}  // namespace lsgdr
