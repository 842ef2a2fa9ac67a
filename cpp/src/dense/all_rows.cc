#include "dense/all_rows.h"

#include <cmath>
#include <utility>

#include "learning/lbfgs.h"
#include "target/stored_link.h"

namespace lsgdr::dense {
namespace {

constexpr int kMostPasses = 10;

class LoadingSums {
 public:
  explicit LoadingSums(const Archive& plan)
      : link_(ReadLink(plan.Part("link."))),
        loadings_(plan.Array("loadings")),
        origin_(plan.Array("origin")) {}

  void Add(const Block& block, Archive& sums) const {
    const Matrix z = block.Times(loadings_).rowwise() - origin_.transpose();
    const Evaluation at =
        link_.Evaluate(z, block, Matrix::Zero(block.count(), link_.coefficients.cols()));
    sums.Sum("loss", 1)(0) += at.loss;
    block.AddTransposeTimes(block.weights.asDiagonal() * at.gradients,
                            sums.Sum("gradient", loadings_.rows(), loadings_.cols()));
  }

 private:
  Link link_;
  const Matrix& loadings_;
  Vector origin_;
};

const Pass kLoadingSums("dense.likelihood", Pass::Make<LoadingSums>);

// Moves of the loadings, as three groups of rows: along the components, of the single inputs, and
// outside a sketch. Each has independent normal priors and a nearly diagonal curvature.
class Moves {
 public:
  Moves(const Components& components, const Fit& fit, const Posterior& posterior)
      : components_(components), outside_(components.sketched ? components.axes.rows() : 0) {
    for (const Index single : fit.singles) singles_.push_back(components.singles[single]);
    const Index rank = components.rank();
    const auto singles = static_cast<Index>(singles_.size());
    precisions.setZero(rank + singles + outside_, fit.dimension());
    prior_gaps = precisions;
    prior_gaps.topRows(rank) = posterior.coefficients;
    precisions.topRows(rank) = (posterior.priors * posterior.noises.asDiagonal()).cwiseInverse();
    precisions.bottomRows(outside_).rowwise() =
        OutsideVariances(components, posterior).cwiseInverse().transpose();
    Vector squares(precisions.rows());
    squares << Vector::Ones(rank),
        Vector::Constant(singles, static_cast<double>(components.scores.rows())),
        Vector::Constant(outside_, components.variances(rank - 1));
    curvatures = precisions +
                 posterior.ratio * Multiply(squares, posterior.noises.cwiseInverse().transpose());
  }

  Matrix ToLoadings(const Matrix& moves) const {
    Matrix loadings = Multiply(components_.axes, moves.topRows(components_.rank()));
    for (Index s = 0; s < static_cast<Index>(singles_.size()); ++s)
      loadings.row(singles_[s]) += moves.row(components_.rank() + s);
    if (outside_ > 0)
      loadings += components_.units.asDiagonal() * Outside(components_, moves.bottomRows(outside_));
    return loadings;
  }

  // The transpose of that map.
  Matrix FromLoadings(const Matrix& gradient) const {
    Matrix moves(precisions.rows(), precisions.cols());
    moves.topRows(components_.rank()) = Multiply(components_.axes.transpose(), gradient);
    moves.middleRows(components_.rank(), static_cast<Index>(singles_.size())) =
        TakeRows(gradient, singles_);
    if (outside_ > 0)
      moves.bottomRows(outside_) = Outside(components_, components_.units.asDiagonal() * gradient);
    return moves;
  }

  Matrix prior_gaps;  // Of the present loadings from the prior's mean.
  Matrix precisions;
  Matrix curvatures;

 private:
  const Components& components_;
  Index outside_;
  Indices singles_;
};

}  // namespace

Posterior FitAllRows(const Data& data, const Survey& survey, const Propagation& propagation,
                     const Fit& fit) {
  const Components& components = propagation.shrinkage().components();
  const Sample& sample = *components.sample;
  Posterior posterior(components, fit);
  if (sample.whole && !components.sketched) return posterior;
  posterior.ratio = sample.total_effective_rows / sample.effective_rows;
  const Moves moves(components, fit, posterior);
  const double scale =
      posterior.ratio * propagation.problem().rows() / static_cast<double>(survey.rows);
  Context& context = propagation.problem().context;
  const auto shaped = [&](const Vector& point) -> Matrix {
    return point.reshaped(moves.precisions.rows(), moves.precisions.cols());
  };

  double left = 0.4;
  Lbfgs lbfgs;
  lbfgs.evaluate = [&](const Vector& point) {
    context.Stage(1 - (left *= 0.7));
    Archive plan;
    plan.SetPart("link.", fit.link.link.ToArchive());
    plan.Set("loadings",
             Multiply(posterior.loadings + moves.ToLoadings(shaped(point)), fit.mixing));
    plan.Set("origin", posterior.origin);
    plan.SetCount(kProductsOnly, 1);
    const Archive sums =
        SumRows(data, components.frame, survey.rows, kLoadingSums, std::move(plan), context);
    const Matrix gaps = moves.prior_gaps + shaped(point);
    const Matrix pull = moves.precisions.cwiseProduct(gaps);
    const Matrix gradient =
        pull - scale * moves.FromLoadings(Multiply(sums.Array("gradient"), fit.mixing.transpose()));
    return ValueAndGradient{scale * sums.Number("loss") + pull.cwiseProduct(gaps).sum() / 2,
                            gradient.reshaped()};
  };
  lbfgs.precondition = [&](const Vector& gradient) -> Vector {
    return gradient.cwiseQuotient(moves.curvatures.reshaped());
  };
  lbfgs.accept = [] {};
  lbfgs.most_evaluations = kMostPasses - 1;
  // A move of one standard error in each parameter would gain half their number.
  const double parameters = CountParameters(fit);
  lbfgs.tolerance = 0.01 * parameters;
  const Vector start = Vector::Zero(moves.precisions.size());
  const Minimum minimum = Minimise(lbfgs, start, lbfgs.evaluate(start));
  posterior.loadings += moves.ToLoadings(shaped(minimum.point));
  posterior.converged = minimum.promise < parameters;
  return posterior;
}

}  // namespace lsgdr::dense
