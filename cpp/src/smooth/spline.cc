#include "smooth/spline.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "learning/target_features.h"
#include "statistics/levels.h"

namespace lsgdr {
namespace {

constexpr Index kMostPolynomials = 5;
// Values nearer than this, in standard deviations, differ by rounding alone.
constexpr double kLeastKnotGap = 1e-6;
// The outer knots lie this share of the range beyond the rows.
constexpr double kKnotMargin = 1e-3;

Vector PlaceKnots(const Levels& levels, Index most_pieces) {
  const Index last = levels.values.size() - 1;
  const auto piece = [&](Index level) {
    const double u = levels.ranks(level);
    return std::floor(static_cast<double>(most_pieces) * (u + std::acos(1 - 2 * u) / kPi) / 2 +
                      1e-7);
  };
  if (last <= most_pieces) {
    std::vector<double> knots{levels.values(0)};
    for (const double value : levels.values) {
      if (value > knots.back() + kLeastKnotGap) knots.push_back(value);
    }
    return Vector::Map(knots.data(), static_cast<Index>(knots.size()));
  }
  // Among many values, knots lie between them, so that a model holds no row's own.
  const Vector& values = levels.values;
  const double margin = kKnotMargin * (values(last) - values(0));
  std::vector<double> knots{values(0) - margin};
  for (Index l = 1; l <= last; ++l) {
    const double knot = (values(l - 1) + values(l)) / 2;
    if (piece(l) > piece(l - 1) && knot > knots.back() + kLeastKnotGap) knots.push_back(knot);
  }
  knots.push_back(values(last) + margin);
  return Vector::Map(knots.data(), static_cast<Index>(knots.size()));
}

}  // namespace

Spline::Spline(const Vector& values, const Vector& weights, Index most_pieces)
    : knots_(PlaceKnots(Levels(values, weights), most_pieces)),
      piece_(values.size()),
      fraction_(values.size()) {
  if (pieces() == 0) return;
  for (Index i = 0; i < values.size(); ++i) {
    const Index p =
        std::upper_bound(knots_.begin() + 1, knots_.end() - 1, values(i)) - knots_.begin() - 1;
    piece_[i] = static_cast<int>(p);
    fraction_(i) = std::min((values(i) - knots_(p)) / (knots_(p + 1) - knots_(p)), 1.0);
  }
  const Index degree = std::min(pieces(), kMostPolynomials);
  shapes_.resize(knots_.size(), kPlainShapes + degree + pieces());
  for (Index t = 0; t < knots_.size(); ++t) {
    shapes_(t, 0) = 1;
    shapes_(t, 1) = knots_(t);
    // Legendre's, by their recurrence.
    const double u = 2 * static_cast<double>(t) / static_cast<double>(pieces()) - 1;
    double lower = 1;
    double own = u;
    for (Index m = 1; m <= degree; ++m) {
      const auto order = static_cast<double>(m);
      shapes_(t, 1 + m) = std::sqrt(2 * order + 1) * own;
      lower = std::exchange(own, ((2 * order + 1) * u * own - order * lower) / (order + 1));
    }
    for (Index p = 0; p < pieces(); ++p) shapes_(t, kPlainShapes + degree + p) = t > p ? 1 : 0;
  }
  const Vector means = Products(weights / weights.sum());
  for (Index s = kPlainShapes; s < size(); ++s) shapes_.col(s).array() -= means(s);
}

Vector Spline::KnotSums(const Vector& values) const {
  Vector sums = Vector::Zero(knots_.size());
  for (Index i = 0; i < values.size(); ++i) {
    const double upper = fraction_(i) * values(i);
    sums(piece_[i]) += values(i) - upper;
    sums(piece_[i] + 1) += upper;
  }
  return sums;
}

Vector Spline::Products(const Vector& values) const {
  return Multiply(KnotSums(values).transpose(), shapes_).transpose();
}

// A row touches two knots, so the Gram matrix of the knots' own tents is tridiagonal.
Matrix Spline::Gram(const Vector& weights) const {
  Eigen::Matrix<double, 3, Eigen::Dynamic> moments = Matrix::Zero(3, pieces());
  for (Index i = 0; i < weights.size(); ++i) {
    const double upper = fraction_(i) * weights(i);
    moments(0, piece_[i]) += weights(i);
    moments(1, piece_[i]) += upper;
    moments(2, piece_[i]) += upper * fraction_(i);
  }
  Matrix sums = Matrix::Zero(size(), knots_.size());
  const Matrix shapes = shapes_.transpose();
  for (Index p = 0; p < pieces(); ++p) {
    const double shared = moments(1, p) - moments(2, p);
    sums.col(p) +=
        (moments(0, p) - moments(1, p) - shared) * shapes.col(p) + shared * shapes.col(p + 1);
    sums.col(p + 1) += shared * shapes.col(p) + moments(2, p) * shapes.col(p + 1);
  }
  // A step is 1 at the knots above it, less its mean, so its column is a running sum.
  Matrix gram(size(), size());
  const Index smooth = size() - pieces();
  MultiplyInto(gram.leftCols(smooth), sums, shapes_.leftCols(smooth));
  Vector above = Vector::Zero(size());
  for (Index p = pieces() - 1; p >= 0; --p) {
    above += sums.col(p + 1);
    gram.col(smooth + p) = above + shapes_(0, smooth + p) * gram.col(0);
  }
  return gram;
}

Vector Spline::AtRows(const Vector& at_knots) const {
  Vector values(fraction_.size());
  for (Index i = 0; i < values.size(); ++i)
    values(i) =
        at_knots(piece_[i]) + fraction_(i) * (at_knots(piece_[i] + 1) - at_knots(piece_[i]));
  return values;
}

}  // namespace lsgdr
