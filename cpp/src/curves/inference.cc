// The fitted curves are shrunk, and their steps were chosen by y. So an input is tested through a
// fixed basis instead, its line and first polynomials, by the efficient score: what the basis adds
// to the fit that the other inputs' bases cannot.
#include "curves/inference.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "linalg/interrupt.h"
#include "statistics/chi_squared.h"
#include "statistics/groups.h"
#include "statistics/weighted.h"

namespace lsgdr::curves {
namespace {

constexpr Index kTestedPolynomials = 3;
// A basis keeps the shapes that have this share of its largest one's variance.
constexpr double kLeastShapeShare = 1e-4;
// A fit cannot be said to have used more than this share of the rows.
constexpr double kMostUsedRows = 0.7;
// At this, 95% bands hold that share of the knots of curves that run into a flat end of the link.
constexpr double kRiseDoubt = 2;

struct InputBasis {
  Index first;    // Among all inputs' features.
  Matrix white;   // From the input's columns and then polynomials to features of unit covariance.
  Matrix fitted;  // The coefficients on those that come nearest to the input's curves.
  std::vector<const AdditiveDesign::Curve*> curves;
  Index size() const { return white.cols(); }
};

Index TestedCount(const Spline& spline) {
  return std::min(spline.polynomials(), kTestedPolynomials);
}

class Assessment {
 public:
  Assessment(const IndexModel& model, const Matrix& mixing)
      : model_(model),
        design_(model.setting().design),
        weights_(model.setting().rows.weights),
        mixing_(mixing) {
    ListFeatures();
    const Index k = model.dimension();
    // A change in the new indices is one in the old of this times it.
    const Matrix back = Multiply(Gram(Whitener(Gram(mixing.transpose()), 0)), mixing.transpose());
    const Matrix information = weights_.asDiagonal() * model.link().Information(model.evaluation());
    const double used = std::min(
        model.freedom() / weights_.sum() / static_cast<double>(model.evaluation().scores.cols()),
        kMostUsedRows);
    scores_ = weights_.asDiagonal() * Multiply(model.evaluation().gradients, back.transpose());
    inflation_ = 1 / (1 - used);
    // Each input has an equal share of an index's variance.
    ridge_ = static_cast<double>(design_.inputs.size());
    for (Index a = 0; a < mixing.cols(); ++a) {
      Interruptible::Check();
      const Vector curvatures =
          Multiply(information, Gram(back.row(a).transpose()).reshaped(k * k, 1))
              .cwiseMax(0)
              .array() +
          1e-12;
      const Matrix centred = Centred(features_, curvatures);
      covariances_.push_back(Cholesky(WeightedGram(centred, curvatures), ridge_).Inverse());
      influences_.push_back(Multiply(centred, covariances_.back()));
      curvatures_.push_back(curvatures);
    }
  }

  CurveErrors Run() const {
    Indices first_knots{0};
    for (const auto& curve : design_.curves)
      first_knots.push_back(first_knots.back() + curve.spline.knots().size());
    CurveErrors errors{Vector::Ones(design_.columns()),
                       Matrix::Zero(design_.columns(), mixing_.cols()),
                       Matrix::Zero(first_knots.back(), mixing_.cols())};
    for (std::size_t input = 0; input < bases_.size(); ++input) {
      Interruptible::Check();
      const InputBasis& basis = bases_[input];
      if (basis.size() == 0) continue;
      const Indices& columns = design_.inputs[input];
      const double p = Test(basis);
      for (const Index column : columns) errors.p_values(column) = p;
      for (Index a = 0; a < mixing_.cols(); ++a) {
        const Matrix covariance =
            inflation_ * Multiply(basis.white, Multiply(Own(basis, a), basis.white.transpose()));
        Index next = 0;
        for (const Index column : columns)
          errors.slopes(column, a) = std::sqrt(covariance(next, next)), ++next;
        for (const auto* curve : basis.curves) {
          const Spline& spline = curve->spline;
          Matrix shapes = Matrix::Zero(spline.knots().size(), covariance.cols());
          shapes.col(std::find(columns.begin(), columns.end(), curve->column) - columns.begin()) =
              spline.knots();
          shapes.middleCols(next, TestedCount(spline)) =
              spline.shapes().middleCols(Spline::kPlainShapes, TestedCount(spline));
          next += TestedCount(spline);
          const Vector smooth = Multiply(shapes, covariance).cwiseProduct(shapes).rowwise().sum();
          errors.knots.col(a).segment(first_knots[curve - design_.curves.data()], smooth.size()) =
              (smooth + StepVariances(*curve, a)).cwiseMax(0).cwiseSqrt();
        }
      }
    }
    return errors;
  }

 private:
  void ListFeatures() {
    const Matrix x = design_.lines.rightCols(design_.columns());
    const Matrix slopes = Multiply(model_.Map().slopes, mixing_);
    std::vector<Matrix> parts;
    Index first = 0;
    for (const Indices& columns : design_.inputs) {
      InputBasis& basis = bases_.emplace_back(InputBasis{first, {}, {}, {}});
      Matrix raw = TakeColumns(x, columns);
      Matrix values = Multiply(raw, TakeRows(slopes, columns));
      for (const auto& curve : design_.curves) {
        if (!std::binary_search(columns.begin(), columns.end(), curve.column)) continue;
        basis.curves.push_back(&curve);
        for (Index m = 0; m < TestedCount(curve.spline); ++m) {
          raw.conservativeResize(Eigen::NoChange, raw.cols() + 1);
          raw.rightCols(1) =
              curve.spline.AtRows(curve.spline.shapes().col(Spline::kPlainShapes + m));
        }
        for (Index a = 0; a < model_.dimension(); ++a)
          AddProduct(values, curve.spline.AtRows(model_.indices()[a].Bend(curve)), mixing_.row(a));
      }
      raw = Centred(std::move(raw), weights_);
      basis.white = Whitener(MeanSquare(raw, weights_), kLeastShapeShare);
      parts.push_back(Multiply(raw, basis.white));
      basis.fitted = WeightedProduct(parts.back(), weights_, values) / weights_.sum();
      first += basis.size();
    }
    features_.resize(x.rows(), first);
    for (std::size_t input = 0; input < parts.size(); ++input)
      features_.middleCols(bases_[input].first, bases_[input].size()) = parts[input];
  }

  Matrix Own(const InputBasis& basis, Index a) const {
    return covariances_[a].block(basis.first, basis.first, basis.size(), basis.size());
  }

  // The more cautious of the tests by the law's own variance and by the sandwich.
  double Test(const InputBasis& basis) const {
    const Index size = basis.size();
    const Index count = size * mixing_.cols();
    Matrix parts(features_.rows(), count);
    Matrix information = Matrix::Zero(count, count);
    Vector score(count);
    for (Index a = 0; a < mixing_.cols(); ++a) {
      const Matrix precision = Cholesky(Own(basis, a), 1e-300).Inverse();
      auto own = information.block(a * size, a * size, size, size);
      own = precision - ridge_ * Matrix::Identity(size, size);
      parts.middleCols(a * size, size) =
          scores_.col(a).asDiagonal() *
          Multiply(influences_[a].middleCols(basis.first, size), precision);
      score.segment(a * size, size) = parts.middleCols(a * size, size).colwise().sum().transpose() +
                                      Multiply(own, basis.fitted.col(a));
    }
    if (const Indices groups = GroupsOf(model_.setting().rows); !groups.empty())
      parts = GroupSums(parts, groups);
    const auto tail = [&](const Matrix& variance, double freedom) {
      const Matrix white = Whitener(variance + 1e-6 * Matrix::Identity(count, count), 1e-12);
      return HotellingTail(Multiply(score.transpose(), white).squaredNorm(), count, freedom);
    };
    return std::max(
        tail(information, std::numeric_limits<double>::infinity()),
        tail(inflation_ * Gram(parts.transpose()), static_cast<double>(parts.rows() - 1)));
  }

  // What the posterior of the shapes that are not tested adds, at the knots.
  Vector StepVariances(const AdditiveDesign::Curve& curve, Index a) const {
    const Spline& spline = curve.spline;
    const Index fixed = Spline::kPlainShapes + TestedCount(spline);
    Vector prior = Vector::Zero(spline.size() - fixed);
    Vector heights = Vector::Zero(spline.knots().size());
    for (Index b = 0; b < model_.dimension(); ++b) {
      const AdditiveFunction& index = model_.indices()[b];
      prior += std::pow(mixing_(b, a), 2) *
               index.variances().segment(curve.first + TestedCount(spline), prior.size());
      heights += mixing_(b, a) *
                 (index.Bend(curve) + index.coefficients()(1 + curve.column) * spline.knots());
    }
    // The learned prior is too sure where rows say little, as in a tail. So each piece's rise may
    // also be off by a multiple of itself, unless the rows rule that out.
    const Index pieces = spline.pieces();
    prior.tail(pieces) += (kRiseDoubt * (heights.tail(pieces) - heights.head(pieces))).cwiseAbs2();
    const Matrix gram = spline.Gram(curvatures_[a]);
    const auto variances = [&](const Vector& penalties) {
      const Index size = penalties.size();
      return InverseRoot(gram.topLeftCorner(size, size), penalties.array() + 1e-12 * gram.trace())
          .Variances(spline.shapes().leftCols(size));
    };
    Vector penalties = Vector::Constant(spline.size(), ridge_);
    penalties.tail(prior.size()) = (prior.array() + 1e-12).inverse();
    return variances(penalties) - variances(penalties.head(fixed));
  }

  const IndexModel& model_;
  const AdditiveDesign& design_;
  const Vector& weights_;
  const Matrix& mixing_;
  std::vector<InputBasis> bases_;
  Matrix features_;
  Matrix scores_;     // Of the weighted rows, by the new indices.
  double inflation_;  // Residuals are smaller than errors.
  double ridge_;
  // One for each new index.
  std::vector<Vector> curvatures_;
  std::vector<Matrix> covariances_;
  std::vector<Matrix> influences_;
};

}  // namespace

CurveErrors AssessCurves(const IndexModel& model, const Matrix& mixing) {
  return Assessment(model, mixing).Run();
}

}  // namespace lsgdr::curves
