#include "reduction/warping.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "adaptive/ranking.h"
#include "adaptive/search.h"
#include "reduction/warp_curve.h"

namespace lsgdr::reduction {
namespace {

using adaptive::Candidate;
using adaptive::kNoRival;
using adaptive::Problem;

// With more columns than this, only the most important of those in use are warped. With fewer, a
// warp may show that an input matters.
constexpr Index kMostWarps = 30;
constexpr int kMostSteps = 15;
constexpr double kLeastStepGain = 1;
// No coordinate moves further in one step.
constexpr double kLongestStep = 1;
// The prior variance of each input's coordinates starts here, and the evidence then sets it.
constexpr double kFirstVariance = 0.3;
constexpr double kLeastVariance = 1e-4;
constexpr double kMostVariance = 9;
// Each variance is drawn towards the inputs' common one, as if by this many more coordinates.
constexpr double kSharedFreedom = 0.5;
// What warps must gain over straight lines, in scores.
constexpr double kWarpMargin = 6;

struct WarpedFit {
  Matrix x;
  Vector coordinates;  // Of all curves, one after another.
  Vector variances;    // Their prior's.
  Candidate fit;
  double score = kNoRival;
};

// The loss near a fit as a quadratic in the coordinates, with the directions and the link at their
// best for each point.
struct Quadratic {
  Vector Step(const Vector& coordinates, const Vector& variances) const {
    return Posterior(variances).Solve(pull - coordinates.cwiseQuotient(variances));
  }
  Cholesky Posterior(const Vector& variances) const {
    Matrix precision = curvature;
    precision.diagonal() += variances.cwiseInverse();
    return Cholesky(precision, 1e-9 * curvature.trace());
  }
  // Minus twice the log of the prior, and Occam's factor.
  double Cost(const Vector& coordinates, const Vector& variances) const {
    return coordinates.cwiseAbs2().cwiseQuotient(variances).sum() +
           Posterior(variances).LogDeterminant() + variances.array().log().sum();
  }

  Matrix curvature;
  Vector pull;
  Matrix follow;  // How the loadings move with the coordinates.
};

class Warper {
 public:
  Warper(const Sample& sample, const Problem& problem, const Candidate& straight)
      : sample_(sample), problem_(problem), inputs_(straight.inputs), starts_{0} {
    if (problem.inputs() <= kMostWarps) inputs_ = Range(problem.inputs());
    const Vector sizes = straight.directions.rowwise().squaredNorm();
    Indices ranked = inputs_;
    std::stable_sort(ranked.begin(), ranked.end(),
                     [&](Index a, Index b) { return sizes(a) > sizes(b); });
    ranked.resize(std::min<std::size_t>(ranked.size(), kMostWarps));
    std::sort(ranked.begin(), ranked.end());
    for (const Index column : ranked) {
      WarpCurve curve(sample.x.col(column), problem.weights);
      if (curve.size() == 0) continue;
      columns_.push_back(column);
      starts_.push_back(starts_.back() + curve.size());
      curves_.push_back(std::move(curve));
    }
  }

  Index size() const { return starts_.back(); }

  // From straight lines and this fit. With `fresh`, its link does not suit its directions.
  WarpedFit Learn(Candidate start, bool fresh) {
    WarpedFit at{
        {}, Vector::Zero(size()), Vector::Constant(size(), kFirstVariance), std::move(start)};
    at.x = Warped(at.coordinates);
    at.fit.inputs = inputs_;
    WarpedFit best;
    // The warps move the rows away from the link's bumps, so those are placed a second time.
    for (const bool place : {fresh, true}) {
      Use(at.x);
      if (place) at.fit = Begin(problem_, inputs_, at.fit.directions, at.fit.family, at.fit.shape);
      at.fit = Polish(problem_, std::move(at.fit), kNoRival);
      if (!(at.fit.score < kNoRival)) break;
      at = Descend(std::move(at));
      if (at.score < best.score) best = at;
    }
    return best;
  }

  // Misfit made the search wary of whether to warp at all. Much of it was the bends themselves, so
  // their shapes get the rows' full weight.
  WarpedFit Sharpen(WarpedFit at) {
    problem_.weights *= std::exchange(problem_.misfit_effect, 1);
    Use(at.x);
    at.fit = Polish(problem_, std::move(at.fit), kNoRival);
    return Descend(std::move(at));
  }

  // Each warp keeps its column's mean and standard deviation.
  Matrix Table(const Vector& coordinates) const {
    const Frame& frame = sample_.frame;
    Matrix table(size() + 2 * static_cast<Index>(curves_.size()), 3);
    for (std::size_t c = 0; c < curves_.size(); ++c) {
      const Index j = columns_[c];
      const Moments moments = WeightedMoments(sample_.x.col(j), problem_.weights / problem_.rows());
      auto rows = table.middleRows(starts_[c] + 2 * static_cast<Index>(c), curves_[c].size() + 2);
      rows.col(0).setConstant(static_cast<double>(frame.columns[j]));
      rows.col(1) = curves_[c].knots();
      rows.col(2) =
          moments.mean + moments.deviation * curves_[c].AtKnots(Own(coordinates, c)).array();
      rows.rightCols(2) = frame.mean(frame.columns[j]) + frame.scale(j) * rows.rightCols(2).array();
    }
    return table;
  }

 private:
  Vector Own(const Vector& all, std::size_t c) const {
    return all.segment(starts_[c], curves_[c].size());
  }

  Matrix Warped(const Vector& coordinates) const {
    Matrix x = problem_.x;
    for (std::size_t c = 0; c < curves_.size(); ++c)
      x.col(columns_[c]) = curves_[c].AtRows(Own(coordinates, c));
    return x;
  }

  void Use(const Matrix& x) {
    problem_.x = x;
    problem_.covariance = WeightedGram(x, problem_.weights) / problem_.rows();
  }

  // By Gauss and Newton's approximation, a latent at a time.
  Quadratic Expand(const WarpedFit& at) const {
    const Candidate& fit = at.fit;
    const Index k = fit.dimension();
    const Matrix x = TakeColumns(at.x, inputs_);
    const Evaluation link = fit.EvaluateAt(problem_, Multiply(at.x, fit.directions));
    const Matrix curvatures = problem_.weights.asDiagonal() * fit.link.Curvatures(link);
    Matrix bends(x.rows(), size());
    Matrix loadings(k, size());
    for (std::size_t c = 0; c < curves_.size(); ++c) {
      bends.middleCols(starts_[c], curves_[c].size()) =
          curves_[c].Derivatives(Own(at.coordinates, c));
      loadings.middleCols(starts_[c], curves_[c].size()).colwise() =
          fit.directions.row(columns_[c]).transpose();
    }
    // From each row's derivatives by z to those by the coordinates, and then by the loadings.
    const Index free = k * x.cols();
    const auto chain = [&](const Matrix& slopes) {
      Matrix all(x.rows(), size() + free);
      all.leftCols(size()) = bends.cwiseProduct(Multiply(slopes, loadings));
      for (Index a = 0; a < k; ++a)
        all.middleCols(size() + a * x.cols(), x.cols()) = slopes.col(a).asDiagonal() * x;
      return all;
    };
    const Index latents = curvatures.cols();
    std::vector<Matrix> parts(latents);
    problem_.context.ParallelFor(latents, [&](Index m) {
      const Matrix moves = chain(link.slopes(Eigen::seqN(0, x.rows()), Eigen::seqN(m, k, latents)));
      Matrix own = WeightedGram(link.features, curvatures.col(m));
      own.diagonal() += fit.penalties.col(m);
      parts[m] = WeightedGram(moves, curvatures.col(m)) -
                 Gram(Cholesky(own, 1e-10 * curvatures.col(m).sum())
                          .Whiten(WeightedProduct(moves, curvatures.col(m), link.features)));
    });
    Matrix joint = Matrix::Zero(size() + free, size() + free);
    for (const Matrix& part : parts) joint += part;
    const Matrix follow = -Cholesky(joint.bottomRightCorner(free, free),
                                    static_cast<double>(x.cols()) + 1e-9 * joint.trace())
                               .Solve(joint.bottomLeftCorner(free, size()));
    const Vector pull = Multiply(problem_.weights.transpose(), chain(link.gradients)).transpose();
    return {
        joint.topLeftCorner(size(), size()) + Multiply(joint.topRightCorner(size(), free), follow),
        pull.head(size()) + Multiply(follow.transpose(), pull.tail(free)), follow};
  }

  // By MacKay's rule, on the quadratic.
  Vector TuneVariances(const Quadratic& near, const WarpedFit& at) const {
    Vector variances = at.variances;
    for (int round = 0; round < 3; ++round) {
      const Vector squares =
          (at.coordinates + Limited(near.Step(at.coordinates, variances))).cwiseAbs2();
      const Vector freedoms =
          (1 - near.Posterior(variances).Inverse().diagonal().array() / variances.array())
              .max(1e-9);
      const double common = squares.sum() / freedoms.sum();
      for (std::size_t c = 0; c < curves_.size(); ++c) {
        const double own = (Own(squares, c).sum() + kSharedFreedom * common) /
                           (Own(freedoms, c).sum() + kSharedFreedom);
        variances.segment(starts_[c], curves_[c].size())
            .setConstant(std::clamp(own, kLeastVariance, kMostVariance));
      }
    }
    return variances;
  }

  static Vector Limited(const Vector& step) {
    return step / std::max(1.0, step.cwiseAbs().maxCoeff() / kLongestStep);
  }

  WarpedFit Moved(WarpedFit at, const Quadratic& near, const Vector& step) {
    at.coordinates += step;
    at.x = Warped(at.coordinates);
    const Matrix turn = Multiply(near.follow, step).reshaped(inputs_.size(), at.fit.dimension());
    for (Index j = 0; j < turn.rows(); ++j) at.fit.directions.row(inputs_[j]) += turn.row(j);
    Use(at.x);
    at.fit = Polish(problem_, std::move(at.fit), kNoRival);
    at.score = at.fit.score + near.Cost(at.coordinates, at.variances);
    return at;
  }

  WarpedFit Descend(WarpedFit at) {
    for (int round = 0; round < kMostSteps; ++round) {
      const Quadratic near = Expand(at);
      at.variances = TuneVariances(near, at);
      at.score = at.fit.score + near.Cost(at.coordinates, at.variances);
      const Vector step = Limited(near.Step(at.coordinates, at.variances));
      WarpedFit next = Moved(at, near, step);
      if (!(next.score < at.score)) next = Moved(at, near, step / 3);
      const double gain = at.score - next.score;
      if (gain > 0) at = std::move(next);
      if (!(gain > kLeastStepGain)) break;
    }
    return at;
  }

  const Sample& sample_;
  Problem problem_;  // Its x is that of the fit last tried.
  Indices inputs_;   // Those with loadings,
  Indices columns_;  // and those with curves.
  std::vector<WarpCurve> curves_;
  Indices starts_;  // Of each curve's coordinates, and then their number.
};

}  // namespace

Matrix LearnWarps(const Sample& sample, const Problem& problem, const Candidate& straight) {
  Warper warper(sample, problem, straight);
  if (warper.size() == 0) return {};
  const Matrix z = Multiply(problem.x, straight.directions);
  const Matrix ordered =
      Multiply(straight.directions, OrderDirections(problem, straight.link, z).axes);
  // Spare directions can stand in for the warps, so fewer are tried first.
  const Index most = straight.dimension();
  WarpedFit best;
  for (Index k = problem.options.components == kAuto ? 1 : most; k <= most; ++k) {
    Candidate start = straight;
    if (k < most) start.directions = ordered.leftCols(k);
    WarpedFit fit = warper.Learn(std::move(start), k < most);
    fit.score += adaptive::MisfitCharge(straight.score) * static_cast<double>(k - most);
    if (fit.score < best.score) {
      best = std::move(fit);
    } else if (best.score < straight.score) {
      break;
    }
  }
  return best.score + kWarpMargin < straight.score ? warper.Table(warper.Sharpen(best).coordinates)
                                                   : Matrix();
}

}  // namespace lsgdr::reduction
