// Each figure is the more cautious of two. The sandwich does not need the law to be right, but it
// is too small by chance where a few rows hold the information, as those of a rare class do. The
// law's own variance is steady there.
#include "adaptive/uncertainty.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "selection/folds.h"
#include "statistics/chi_squared.h"
#include "statistics/importances.h"

namespace lsgdr::adaptive {
namespace {

class Assessor {
 public:
  Assessor(const Inference& inference, const Indices& columns, const Matrix& loadings,
           const Matrix& mixing)
      : inference_(inference),
        problem_(inference.problem),
        columns_(columns),
        entries_(inference.Entries(columns)),
        estimates_(Matrix(loadings.transpose()).reshaped()),
        mixing_(mixing),
        units_(problem_.scales.cwiseInverse()),
        directions_(units_.asDiagonal() * Multiply(loadings, mixing)),
        prior_(LoadingPrior(loadings, columns)),
        hessian_(WithPrior(inference.hessian)),
        inverse_(Cholesky(Submatrix(hessian_, entries_, entries_)).Inverse()),
        result_{Vector::Zero(problem_.inputs()), Matrix::Zero(problem_.inputs(), mixing.cols())} {}

  Uncertainty Run(const Matrix& scatter) {
    const Matrix scattered = Gram(TakeRows(scatter, entries_));
    Include(inference_.ScoreVariance(columns_, inverse_), scattered, inference_.units - 1);
    Include(inference_.weighting * inference_.hessian, scattered,
            std::numeric_limits<double>::infinity());
    // No loadings are called significant unless one of them, with its error, shows it.
    for (const Index input : problem_.support.InputsOf(columns_)) {
      const Indices& own = problem_.support.inputs()[input];
      const double largest = (TakeRows(directions_, own).array() /
                              (TakeRows(result_.standard_errors, own).array() + 1e-100))
                                 .square()
                                 .maxCoeff();
      Raise(own, ChiSquaredTail(largest, 1));
    }
    return result_;
  }

 private:
  Matrix WithPrior(Matrix matrix) const {
    const Index k = prior_.rows();
    for (Index first = 0; first < matrix.rows(); first += k)
      matrix.block(first, first, k, k) += prior_;
    return matrix;
  }

  // For a variance of the score that is estimated with so many degrees of freedom.
  void Include(const Matrix& score_variance, const Matrix& scattered, double freedom) {
    const Matrix variance = WithPrior(score_variance);
    const Matrix kept = Submatrix(variance, entries_, entries_);
    const Matrix covariance = Multiply(Multiply(inverse_, kept), inverse_) + scattered;
    const double widening = StudentWidening(freedom);  // So that the usual intervals hold.
    IncludeKeptErrors(covariance, widening);

    const Index k = prior_.rows();
    const std::vector<Indices>& inputs = problem_.support.inputs();
    for (const Indices& own : inputs) {
      const Indices added = inference_.Entries(own);
      if (std::binary_search(columns_.begin(), columns_.end(), own[0])) {
        const Indices places = PositionsIn(entries_, added);
        Test(own, TakeRows(estimates_, added), Submatrix(covariance, places, places), freedom);
        continue;
      }
      const Addition addition(hessian_, Side(), entries_, inverse_, added);
      const Matrix mixed = Multiply(Submatrix(variance, added, entries_), addition.overlap);
      const Matrix middle =
          Submatrix(variance, added, added) - mixed - mixed.transpose() +
          Multiply(addition.overlap.transpose(), Multiply(kept, addition.overlap));
      const Matrix spread = Multiply(Multiply(addition.covariance, middle), addition.covariance);
      Test(own, addition.loadings, spread, freedom);
      for (std::size_t c = 0; c < own.size(); ++c) {
        const Index first = static_cast<Index>(c) * k;
        const Matrix turned =
            Multiply(mixing_.transpose(), Multiply(spread.block(first, first, k, k), mixing_));
        for (Index a = 0; a < mixing_.cols(); ++a)
          Widen(own[c], a, widening * units_(own[c]), turned(a, a));
      }
    }
  }

  // The score at the loadings.
  Vector Side() const {
    const Vector moved = Matrix(inference_.directions.transpose()).reshaped() - estimates_;
    return inference_.score + Multiply(inference_.hessian, moved);
  }

  // Only errors that leave the span count, and only those that change the projections.
  void IncludeKeptErrors(const Matrix& covariance, double widening) {
    const Index k = prior_.rows();
    const auto count = static_cast<Index>(columns_.size());
    const Matrix varying =
        Gram(Orthonormalise(Whitener(Submatrix(problem_.covariance, columns_, columns_), 1e-9)));
    const Matrix outside =
        Multiply(Matrix::Identity(count, count) - Gram(TakeRows(directions_, columns_)),
                 TakeRows(units_, columns_).col(0).asDiagonal() * varying);
    for (Index a = 0; a < mixing_.cols(); ++a) {
      Matrix map(count, count * k);
      for (Index e = 0; e < count * k; ++e) map.col(e) = outside.col(e / k) * mixing_(e % k, a);
      const Vector variances = Multiply(map, covariance).cwiseProduct(map).rowwise().sum();
      for (Index i = 0; i < count; ++i) Widen(columns_[i], a, widening, variances(i));
    }
  }

  void Test(const Indices& own, const Vector& estimate, const Matrix& covariance, double freedom) {
    const Index rank = Whitener(Submatrix(problem_.covariance, own, own), 1e-9).cols();
    Raise(own, HotellingTail(Wald(estimate, covariance), std::max<Index>(rank, 1) * prior_.rows(),
                             freedom));
  }

  void Raise(const Indices& own, double p) {
    for (const Index column : own) result_.p_values(column) = std::max(result_.p_values(column), p);
  }

  void Widen(Index column, Index direction, double factor, double variance) {
    double& error = result_.standard_errors(column, direction);
    error = std::max(error, factor * std::sqrt(std::max(variance, 0.0)));
  }

  const Inference& inference_;
  const Problem& problem_;
  const Indices& columns_;
  Indices entries_;
  Vector estimates_;
  const Matrix& mixing_;
  Vector units_;
  Matrix directions_;
  Matrix prior_;  // The precision of one column's loadings.
  Matrix hessian_;
  Matrix inverse_;
  Uncertainty result_;
};

}  // namespace

Uncertainty Assess(const Inference& inference, const Indices& columns, const Matrix& loadings,
                   const Matrix& mixing, const Matrix& scatter) {
  return Assessor(inference, columns, loadings, mixing).Run(scatter);
}

}  // namespace lsgdr::adaptive
