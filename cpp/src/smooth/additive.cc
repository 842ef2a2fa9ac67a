#include "smooth/additive.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/prior_scale.h"
#include "linalg/interrupt.h"
#include "statistics/weighted.h"

namespace lsgdr {
namespace {

enum Kind : char { kLine, kLevel, kPolynomial, kStep, kKinds };

// A piece has at least about this many rows, within the two limits.
constexpr double kRowsPerPiece = 6;
constexpr Index kLeastPieces = 6;
constexpr Index kMostPieces = 48;
// Many inputs share this many, which bounds the time of a sweep.
constexpr double kAllPieces = 900;
// How firmly the factors of the prior variances are held to 1. That of a kind of shape is learned
// from all inputs, so it is left nearly free. Those of one input or step rest on little.
constexpr double kKindFreedom = 0.1;
constexpr double kFactorFreedom = 2;
constexpr double kFreeVariance = 1e4;
// The Gram matrices only shape the steps, so they serve until the rows' shares of the curvature
// have moved by this much in all.
constexpr double kStaleShares = 0.2;

}  // namespace

AdditiveDesign::AdditiveDesign(const Matrix& x, const Vector& weights, std::vector<Indices> inputs)
    : lines(x.rows(), 1 + x.cols()), inputs(std::move(inputs)) {
  lines << Vector::Ones(x.rows()), x;
  const double share = 1 / static_cast<double>(this->inputs.size());
  const Index pieces =
      std::clamp(static_cast<Index>(std::min(weights.sum() / kRowsPerPiece, share * kAllPieces)),
                 kLeastPieces, kMostPieces);
  std::vector<double> base(lines.cols(), kFreeVariance);
  Indices input_of(lines.cols(), PriorVariances::kNoLevel);
  Indices kind_of = input_of;
  for (std::size_t input = 0; input < this->inputs.size(); ++input) {
    const Indices& own = this->inputs[input];
    for (const Index column : own) {
      Spline spline(x.col(column), weights, pieces);
      // An indicator has a third value where its input was missing.
      const bool is_level = spline.pieces() <= (own.size() > 1 ? 2 : 1);
      const double unit =
          std::max(PriorScale(x.col(column), weights) *
                       WeightedMoments(x.col(column), weights / weights.sum()).deviation,
                   1.0);
      base[1 + column] = share / 2 / std::pow(unit, 2);
      input_of[1 + column] = static_cast<Index>(input);
      kind_of[1 + column] = is_level ? kLevel : kLine;
      if (is_level) continue;
      const auto first = static_cast<Index>(base.size());
      for (Index m = 1; m <= spline.polynomials(); ++m)
        base.push_back(share / 4 / static_cast<double>(m * m));
      kind_of.resize(base.size(), kPolynomial);
      base.resize(base.size() + spline.pieces(), share / static_cast<double>(spline.pieces()));
      kind_of.resize(base.size(), kStep);
      input_of.resize(base.size(), static_cast<Index>(input));
      curves.push_back({column, std::move(spline), first});
    }
  }
  std::sort(curves.begin(), curves.end(),
            [](const Curve& a, const Curve& b) { return a.column < b.column; });
  Indices shape_of = input_of;
  Indices step_of(base.size(), PriorVariances::kNoLevel);
  for (std::size_t c = 1; c < base.size(); ++c) {
    shape_of[c] = input_of[c] * kKinds + kind_of[c];
    if (kind_of[c] == kStep || kind_of[c] == kLevel) step_of[c] = static_cast<Index>(c);
  }
  prior = PriorVariances(Vector::Map(base.data(), static_cast<Index>(base.size())));
  prior.AddPartition(std::move(kind_of), kKindFreedom);
  prior.AddPartition(std::move(input_of), kFactorFreedom);
  prior.AddPartition(std::move(shape_of), kFactorFreedom);
  prior.AddPartition(std::move(step_of), kFactorFreedom);
}

AdditiveFunction::AdditiveFunction(const AdditiveDesign& design)
    : design_(&design),
      prior_(design.prior),
      coefficients_(Vector::Zero(prior_.values().size())),
      freedoms_(coefficients_),
      values_(Vector::Zero(design.lines.rows())) {}

void AdditiveFunction::Measure(const Vector& shares) {
  if (grams_ && (shares - grams_->shares).lpNorm<1>() < kStaleShares) return;
  Grams grams{shares, WeightedGram(design_->lines, shares), {}};
  for (const AdditiveDesign::Curve& curve : design_->curves)
    grams.curves.push_back(curve.spline.Gram(shares));
  grams_ = std::make_shared<const Grams>(std::move(grams));
}

// All at once, since inputs are often correlated, and a category's levels always are.
Vector AdditiveFunction::ImproveLines(const Matrix& gram, const Vector& scores) {
  const Matrix& lines = design_->lines;
  const Vector penalties = variances().head(lines.cols()).cwiseInverse();
  const InverseRoot root(gram, penalties.array() + 1e-12 * gram.trace());
  auto slopes = coefficients_.head(lines.cols());
  const Vector step = root.Solve(WeightedProduct(lines, scores, lines.leftCols(1)) -
                                 penalties.cwiseProduct(slopes));
  slopes += step;
  freedoms_.head(lines.cols()) = root.Freedoms(penalties);
  return Multiply(lines, step);
}

// The constant and the curve's own line move with it, as they can nearly mimic it.
Vector AdditiveFunction::ImproveCurve(const AdditiveDesign::Curve& curve, const Matrix& gram,
                                      const Vector& scores) {
  const Spline& spline = curve.spline;
  const auto own = [&](const Vector& all) {
    Vector part(spline.size());
    part << all(0), all(1 + curve.column), all.segment(curve.first, curve.count());
    return part;
  };
  const Vector penalties = own(variances()).cwiseInverse();
  const InverseRoot root(gram, penalties.array() + 1e-12 * gram.trace());
  const Vector step =
      root.Solve(spline.Products(scores) - penalties.cwiseProduct(own(coefficients_)));
  coefficients_(0) += step(0);
  coefficients_(1 + curve.column) += step(1);
  coefficients_.segment(curve.first, curve.count()) += step.tail(curve.count());
  const Vector used = root.Freedoms(penalties);
  freedoms_.segment(curve.first, curve.count()) = used.tail(curve.count());
  return spline.AtRows(Multiply(spline.shapes(), step));
}

Vector AdditiveFunction::Improve(const Vector& curvatures, Vector scores, bool retune) {
  if (retune) prior_.Retune(coefficients_, freedoms_);
  last_step_ = -coefficients_;
  last_change_.setZero(values_.size());
  const auto take = [&](const Vector& change) {
    last_change_ += change;
    scores -= curvatures.cwiseProduct(change);
  };
  const double total = curvatures.sum() + 1e-200;
  Measure(curvatures / total);
  take(ImproveLines(total * grams_->lines, scores));
  for (std::size_t c = 0; c < design_->curves.size(); ++c) {
    Interruptible::Check();
    take(ImproveCurve(design_->curves[c], total * grams_->curves[c], scores));
  }
  last_step_ += coefficients_;
  values_ += last_change_;
  return last_change_;
}

void AdditiveFunction::Retreat() {
  coefficients_ -= (last_step_ /= 2);
  values_ -= (last_change_ /= 2);
}

void AdditiveFunction::Rescale(double shift, double factor) {
  coefficients_(0) -= shift;
  coefficients_ *= factor;
  values_ = factor * (values_.array() - shift);
  prior_.Rescale(factor);
}

void AdditiveFunction::Add(double factor, const AdditiveFunction& other) {
  coefficients_ += factor * other.coefficients_;
  values_ += factor * other.values_;
}

void AdditiveFunction::SetSlopes(const Vector& slopes) {
  coefficients_.setZero();
  coefficients_.segment(1, slopes.size()) = slopes;
  values_ = Multiply(design_->lines.rightCols(slopes.size()), slopes);
}

double AdditiveFunction::Penalty(bool before) const {
  const Vector at = before ? coefficients_ - last_step_ : coefficients_;
  return at.cwiseAbs2().cwiseQuotient(variances()).sum() / 2;
}

Vector AdditiveFunction::Bend(const AdditiveDesign::Curve& curve) const {
  return Multiply(curve.spline.shapes().rightCols(curve.count()),
                  coefficients_.segment(curve.first, curve.count()));
}

}  // namespace lsgdr
