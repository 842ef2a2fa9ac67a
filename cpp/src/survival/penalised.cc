#include "survival/penalised.h"

#include <utility>

#include "learning/lbfgs.h"
#include "learning/row_blocks.h"
#include "statistics/weighted.h"

namespace lsgdr::survival {
namespace {

constexpr int kRounds = 7;
constexpr double kInterceptPenalty = 1e-3;
// The prior counts as one coefficient of this variance, for the first latent and for the others,
// which only bend its effect.
constexpr double kFirstVariance = 0.1;
constexpr double kLaterVariance = 0.01;

double PriorVariance(Index latent) { return latent == 0 ? kFirstVariance : kLaterVariance; }

class Fitter {
 public:
  Fitter(const std::vector<Matrix>& groups, const Rows& rows, Law::Pointer law, Context& context)
      : rows_(rows), context_(context), fit_{std::move(law), {}}, starts_{1} {
    for (const Matrix& group : groups) starts_.push_back(starts_.back() + group.cols());
    features_.setOnes(rows.count(), starts_.back());
    for (std::size_t g = 0; g < groups.size(); ++g)
      features_.middleCols(starts_[g], groups[g].cols()) = groups[g];
    const Index latents = fit_.law->latents();
    fit_.coefficients.setZero(features_.cols(), latents);
    no_variances_.setZero(rows.count(), latents);
    penalties_ = Matrix::NullaryExpr(features_.cols(), latents, [](Index row, Index latent) {
      return row == 0 ? kInterceptPenalty : 0.3 / PriorVariance(latent);
    });
    covariances_.resize(latents);
  }

  PenalisedFit Run() {
    for (int round = 0; round < kRounds; ++round) {
      const Matrix latents = Multiply(features_, fit_.coefficients);
      fit_.law = fit_.law->Refitted(Observe(latents), true);
      const Matrix curvatures =
          rows_.weights.asDiagonal() * fit_.law->Curvatures(fit_.law->Conditions(Observe(latents)));
      context_.ParallelFor(latents.cols(), [&](Index m) { Tune(m, curvatures.col(m), round > 0); });
      Descend();
    }
    return std::move(fit_);
  }

 private:
  Observed Observe(const Matrix& latents) const {
    return {rows_.y.col(0), rows_.weights, latents, no_variances_, rows_.extras};
  }

  void Tune(Index latent, const Vector& curvatures, bool retune) {
    const Matrix gram = WeightedGram(features_, curvatures);
    auto penalties = penalties_.col(latent);
    const auto invert = [&] {
      covariances_[latent] =
          Cholesky(gram + Matrix(penalties.asDiagonal()), 1e-12 * gram.trace()).Inverse();
    };
    invert();
    if (!retune) return;
    const Vector freedom = 1 - penalties.array() * covariances_[latent].diagonal().array();
    for (std::size_t g = 0; g + 1 < starts_.size(); ++g) {
      const auto group = Eigen::seq(starts_[g], starts_[g + 1] - 1);
      penalties(group).setConstant(
          (freedom(group).sum() + 1) /
          (fit_.coefficients(group, latent).squaredNorm() + PriorVariance(latent)));
    }
    invert();
  }

  // The rows' loss in the first entry and, below that row, the gradient of their log-likelihood.
  Matrix SumRange(const Operand& coefficients, Index first, Index count) const {
    const auto features = features_.middleRows(first, count);
    const Vector weights = rows_.weights.segment(first, count);
    const ExtraColumns extras = rows_.ExtrasOf(first, count);
    Matrix scores(count, coefficients.cols);
    Matrix sums = Matrix::Zero(1 + coefficients.rows, coefficients.cols);
    sums(0) =
        fit_.law->Loss({rows_.y.col(0).segment(first, count), weights,
                        Multiply(features, coefficients), no_variances_.topRows(count), extras},
                       scores);
    sums.bottomRows(coefficients.rows) = WeightedProduct(features, weights, scores);
    return sums;
  }

  void Descend() {
    Matrix& coefficients = fit_.coefficients;
    const auto shaped = [&](auto& point) {
      return Matrix::Map(point.data(), coefficients.rows(), coefficients.cols());
    };
    Lbfgs lbfgs{{}, {}, [] {}, 5, 0.01, 8};
    lbfgs.evaluate = [&](const Vector& point) {
      context_.Check();
      const Matrix sums = RowBlocks(rows_.count()).Sum([&](Index first, Index count) {
        return SumRange(shaped(point), first, count);
      });
      const Vector shrink = Vector::Map(penalties_.data(), point.size()).cwiseProduct(point);
      ValueAndGradient slope{sums(0) + shrink.dot(point) / 2, shrink};
      shaped(slope.gradient) -= sums.bottomRows(coefficients.rows());
      return slope;
    };
    lbfgs.precondition = [&](const Vector& gradient) {
      Vector solved(gradient.size());
      for (Index m = 0; m < coefficients.cols(); ++m)
        shaped(solved).col(m) = Multiply(covariances_[m], shaped(gradient).col(m));
      return solved;
    };
    const Vector start = Vector::Map(coefficients.data(), coefficients.size());
    const Vector end = Minimise(lbfgs, start, lbfgs.evaluate(start)).point;
    coefficients = shaped(end);
  }

  const Rows& rows_;
  Context& context_;
  PenalisedFit fit_;
  Indices starts_;  // Of the groups among the features, and then the end of the last.
  Matrix features_;
  Matrix no_variances_;
  Matrix penalties_;
  std::vector<Matrix> covariances_;  // Of each latent's coefficients.
};

}  // namespace

PenalisedFit FitPenalised(const std::vector<Matrix>& groups, const Rows& rows, Law::Pointer law,
                          Context& context) {
  return Fitter(groups, rows, std::move(law), context).Run();
}

}  // namespace lsgdr::survival
