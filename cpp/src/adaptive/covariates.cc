#include "adaptive/covariates.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "runtime/require.h"
#include "statistics/importances.h"
#include "statistics/levels.h"
#include "statistics/weighted.h"

namespace lsgdr::adaptive {
namespace {

// A line is expected to matter this many times as much as the smoothest curve.
constexpr double kLineScale = 3;
// The spline is straight beyond the knots that leave this share of the rows on either side.
constexpr double kOuterShare = 0.02;
constexpr double kMostKnots = 12;
// A term with fewer rows than this for each coefficient would leave the tests too little.
constexpr double kLeastRowsEach = 4;
// A column of which the covariates leave less than this share of the variance is one of them.
constexpr double kLeastOwnVariance = 1e-9;

// Of a natural cubic spline with up to `count` knots at quantiles, the smoothest first. The j-th
// has a standard deviation of 1 / j.
Matrix SplineCurves(const Vector& values, const Vector& shares, Index count) {
  const Levels levels(values, shares);
  std::vector<double> knots;
  for (const double rank : Vector(Vector::LinSpaced(count, kOuterShare, 1 - kOuterShare)))
    knots.push_back(levels.Quantile(rank));
  if (levels.values.size() <= count) knots.assign(levels.values.begin(), levels.values.end());
  knots.erase(std::unique(knots.begin(), knots.end()), knots.end());
  const auto cubic = [&](double knot) -> Vector {
    return ((values.array() - knot).max(0.0).cube() -
            (values.array() - knots.back()).max(0.0).cube()) /
           (knots.back() - knot);
  };
  Matrix curves(values.size(), std::max<Index>(static_cast<Index>(knots.size()) - 2, 0));
  if (curves.cols() == 0) return curves;
  for (Index c = 0; c < curves.cols(); ++c)
    curves.col(c) = cubic(knots[c]) - cubic(knots[curves.cols()]);
  const Matrix line = Decorrelated(values, shares, 0);
  curves -= Multiply(line, WeightedProduct(line, shares, curves));
  curves = Decorrelated(std::move(curves), shares, 1e-12);
  for (Index c = 0; c < curves.cols(); ++c) curves.col(c) /= static_cast<double>(c + 1);
  return curves;
}

}  // namespace

Indices AdjustedColumns(const AdaptiveOptions& options, const Frame& frame) {
  const Matrix named = ToEigen(options.adjust_for);
  Indices columns;
  for (const Index column : frame.columns) {
    if ((named.array() == static_cast<double>(column)).any()) columns.push_back(column);
  }
  return columns;
}

Covariates::Covariates(Sample& sample, Indices adjusted) : columns(std::move(adjusted)) {
  if (empty()) return;
  Frame& frame = sample.frame;
  const Indices places = PositionsIn(frame.columns, columns);
  const Matrix values = Centred(TakeColumns(sample.x, places), sample.weights);
  shares_ = sample.weights / sample.weights.sum();
  units = kLineScale / TakeRows(frame.scale, places).array();

  const double room = sample.effective_rows / kLeastRowsEach / static_cast<double>(values.cols());
  Require(room >= 1, "adjust_for names ", values.cols(), " columns, but ",
          std::floor(sample.effective_rows), " rows allow at most one for every ", kLeastRowsEach,
          ".");
  const auto knots =
      static_cast<Index>(std::min({std::cbrt(sample.effective_rows), room, kMostKnots})) + 1;
  design.resize(values.rows(), 0);
  for (const auto column : values.colwise()) {
    const Matrix curves = SplineCurves(column, shares_, knots);
    terms.push_back(Range(1 + curves.cols(), design.cols()));
    design.conservativeResize(Eigen::NoChange, design.cols() + 1 + curves.cols());
    design.col(terms.back()[0]) = kLineScale * column;
    design.rightCols(curves.cols()) = curves;
  }
  basis_ = Decorrelated(design, shares_, 1e-12);

  const Vector left = Multiply(Residuals(sample.x).cwiseAbs2().transpose(), shares_);
  const Vector all = Multiply(Centred(sample.x, shares_).cwiseAbs2().transpose(), shares_);
  Indices others;
  Indices other_columns;
  for (Index j = 0; j < left.size(); ++j) {
    if (left(j) <= kLeastOwnVariance * all(j) ||
        std::binary_search(places.begin(), places.end(), j))
      continue;
    others.push_back(j);
    other_columns.push_back(frame.columns[j]);
  }
  Require(!others.empty(),
          "adjust_for leaves no column of X for the directions, but one must vary ",
          "apart from those that it names.");
  sample.x = TakeColumns(sample.x, others);
  frame.scale = TakeRows(frame.scale, others);
  frame.columns = std::move(other_columns);
}

Matrix Covariates::Residuals(Matrix values) const {
  if (empty()) return values;
  AddProduct(values, basis_, WeightedProduct(basis_, shares_, values), -1);
  return Centred(std::move(values), shares_);
}

Vector Covariates::Leverages() const {
  return shares_.cwiseProduct(basis_.rowwise().squaredNorm());
}

}  // namespace lsgdr::adaptive
