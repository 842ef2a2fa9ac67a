#include "adaptive/polish.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "adaptive/curvature.h"
#include "adaptive/starts.h"
#include "learning/lbfgs.h"
#include "runtime/random.h"

namespace lsgdr::adaptive {
namespace {

constexpr int kMostRounds = 12;
// The rounds end when the score changes by less than this.
constexpr double kLeastGain = 2;
// A span that moves less than this in the last round is settled, though its link may still gain.
constexpr double kSettledMove = 0.03;
constexpr int kMostPasses = 8;
constexpr int kSpareEvaluations = 8;
constexpr std::array<double, Basis::kGroups> kFirstPenalties = {1e-3, 1, 4, 2, 8};

class Polisher {
 public:
  Polisher(const Problem& problem, Candidate candidate)
      : problem_(problem),
        fit_(std::move(candidate)),
        space_(problem, fit_.inputs),
        directions_(space_.Locate(problem, fit_.directions)) {}

  void StartLink(const Family& family, const BumpShape& shape, std::uint64_t draw) {
    const Matrix z = Multiply(space_.x, directions_);
    const AdaptiveOptions& options = problem_.options;
    const std::uint64_t seed = draw == 0 ? options.seed : Random(options.seed, draw).Next();
    fit_.family = family;
    fit_.shape = shape;
    fit_.link = Link(Basis(z, problem_.weights, options.centres, seed, shape), z, problem_, family);
    fit_.intercepts = Intercepts(problem_, fit_.link);
    const Basis& basis = fit_.link.basis;
    const Index latents = fit_.link.coefficients.cols();
    fit_.latent_variances.setZero(problem_.x.rows(), latents);
    fit_.penalties.resize(basis.size(), latents);
    for (Index group = 0; group < Basis::kGroups; ++group) {
      fit_.penalties.bottomRows(basis.size() - basis.Start(group))
          .setConstant(kFirstPenalties[group]);
    }
  }

  // Starts the location from least squares on z, so that the trusted rows never look like outliers.
  void StartLine() {
    Link& link = fit_.link;
    if (problem_.trusted.size() == 0 || !link.AveragesOver(0)) return;
    const Matrix line = at_.features.leftCols(1 + directions_.cols());
    Matrix latents = at_.latents;
    const Vector means = link.Summaries(latents).col(0);
    latents.col(0).array() += 1;
    const double unit = link.Summaries(latents)(0, 0) - means(0);
    // A warped y has no far rows to speak of.
    latents.col(0).array() += 1;
    if (std::abs(link.Summaries(latents)(0, 0) - means(0) - 2 * unit) >= 1e-6 * unit) return;
    link.coefficients.col(0).head(line.cols()) =
        Cholesky(WeightedGram(line, problem_.trusted), 1e-9 * problem_.rows())
            .Solve(WeightedProduct(line, problem_.trusted, (problem_.y.col(0) - means) / unit));
    // The line's penalty must not undo it.
    fit_.penalties.col(0).segment(1, directions_.cols()) /=
        1 + link.coefficients.col(0).squaredNorm();
    fit_.penalties(0, 0) /= 1 + link.coefficients.col(0).squaredNorm();
    Look();
  }

  // Leaves only the constants free.
  void Flatten() { fit_.penalties.bottomRows(fit_.penalties.rows() - 1).setConstant(1e15); }

  void Look() { at_ = Evaluate(directions_); }

  void RefitLaws(bool settled) {
    fit_.link.RefitLaws(at_, problem_, fit_.latent_variances, settled);
    Rescore();
  }

  // Takes the curvatures, and from them the score and the latents' variances. With `tune`, new
  // penalties too.
  double Measure(bool tune, bool moving) {
    const Link& link = fit_.link;
    const Vector& weights = problem_.weights;
    const Index k = directions_.cols();
    Intercepts& intercepts = fit_.intercepts;
    intercepts.Update(problem_, link, fit_.latent_variances, at_);
    Matrix outside = space_.x;
    AddProduct(outside, at_.features.middleCols(1, k), directions_.transpose(), -1);
    prior_ = DirectionPrior(space_, directions_);
    moves_ = DirectionCurvature(outside, directions_, weights.asDiagonal() * link.Information(at_),
                                intercepts.Absorbed(problem_, link, at_, outside), prior_);
    const Matrix curvatures = weights.asDiagonal() * link.Curvatures(at_);
    // The loss is averaged over the latents' variances, which Laplace's approximation would count
    // again.
    fit_.score = 2 * at_.loss - curvatures.cwiseProduct(fit_.latent_variances).sum() +
                 link.ScoreOffset() + moves_.cost() + prior_.cost + intercepts.Cost() -
                 problem_.null_score + SupportCost(problem_, fit_.inputs) +
                 kPrior.direction * static_cast<double>(k);
    fit_.least_information = moves_.least_information();
    fit_.variance = moves_.variance();

    const Index latents = curvatures.cols();
    Vector costs(latents);
    roots_.resize(latents);
    problem_.context.ParallelFor(latents, [&](Index m) {
      const Matrix demeaned =
          intercepts.empty() ? Matrix() : intercepts.Demeaned(problem_, m, at_.features);
      const Matrix& features = intercepts.empty() ? at_.features : demeaned;
      LatentCurvature latent(features, curvatures.col(m), link.coefficients.col(m),
                             fit_.penalties.col(m));
      costs(m) = latent.cost();
      const Vector propagated = moves_.PropagatedVariances(
          at_.slopes(Eigen::seqN(0, at_.slopes.rows()), Eigen::seqN(m, k, latents)));
      if (tune)
        fit_.penalties.col(m) =
            latent.Tune(link.basis, moving ? propagated.dot(curvatures.col(m)) : 0);
      roots_[m] = latent.root();
      if (m == 0) fit_.saturation = latent.Saturation(link.basis);
      if (!link.AveragesOver(m)) return;
      auto variances = fit_.latent_variances.col(m);
      variances = Multiply(features, roots_[m]).rowwise().squaredNorm() + propagated;
      if (!intercepts.empty()) variances += intercepts.Variances(problem_, m);
    });
    Rescore();
    return fit_.score += costs.sum();
  }

  // On the sample. The directions stay as they are unless `moving`.
  void Step(int evaluations, bool moving) {
    Evaluation trial;
    bool first = true;
    const auto sum = [&](const Matrix& directions) {
      if (!first) trial = Evaluate(directions);
      const Evaluation& at = std::exchange(first, false) ? at_ : trial;
      return Totals{at.loss, WeightedProduct(at.features, problem_.weights, at.scores),
                    moving ? WeightedProduct(space_.x, problem_.weights, at.gradients) : Matrix()};
    };
    Descend(sum, {{}, {}, [&] { at_ = std::move(trial); }, evaluations, 0.2, kSpareEvaluations}, 1);
    if (moving) Look();
  }

  void StepOnSums(const SumLikelihood& sum, double ratio) {
    const auto whitened = [&](const Matrix& directions) {
      Totals totals = sum(Multiply(space_.map, directions), fit_.link);
      totals.directions = Multiply(space_.map.transpose(), totals.directions);
      return totals;
    };
    const double promise = Descend(whitened, {{}, {}, [] {}, kMostPasses - 1, 0.5}, ratio);
    // A move of one standard error in each parameter would gain half their number, so allow twice
    // that.
    fit_.converged =
        promise < static_cast<double>(directions_.size() + fit_.link.coefficients.size());
  }

  // Orthonormal, in the whitened inputs.
  const Matrix& directions() const { return directions_; }

  Candidate Finish() {
    fit_.directions = Multiply(space_.map, directions_);
    return std::move(fit_);
  }

 private:
  Evaluation Evaluate(const Matrix& directions) const {
    problem_.context.Check();
    return fit_.EvaluateAt(problem_, Multiply(space_.x, directions));
  }

  void Rescore() { fit_.intercepts.Rescore(problem_, fit_.link, fit_.latent_variances, at_); }

  // A point holds the coefficients and then the directions, which move only out of their span.
  // Returns what one more step would gain.
  double Descend(const std::function<Totals(const Matrix&)>& sum, Lbfgs lbfgs, double ratio) {
    Matrix& coefficients = fit_.link.coefficients;
    const auto head = [&](auto& point) {
      return Matrix::Map(point.data(), coefficients.rows(), coefficients.cols());
    };
    const auto tail = [&](auto& point) {
      return Matrix::Map(point.data() + coefficients.size(), directions_.rows(),
                         directions_.cols());
    };
    lbfgs.evaluate = [&](const Vector& point) {
      coefficients = head(point);
      const Totals totals = sum(tail(point));
      const Matrix shrink = fit_.penalties.cwiseProduct(coefficients);
      Matrix pull = prior_.inputs.asDiagonal() * Multiply(tail(point), prior_.directions);
      ValueAndGradient slope{
          totals.loss +
              (shrink.cwiseProduct(coefficients).sum() + pull.cwiseProduct(tail(point)).sum()) / 2,
          Vector::Zero(point.size())};
      head(slope.gradient) = shrink - totals.coefficients;
      if (totals.directions.size() > 0) {
        pull -= totals.directions;
        tail(slope.gradient) =
            pull - Multiply(directions_, Multiply(directions_.transpose(), pull));
      }
      return slope;
    };
    lbfgs.precondition = [&](const Vector& gradient) {
      Vector solved(gradient.size());
      for (Index m = 0; m < coefficients.cols(); ++m) {
        head(solved).col(m) =
            Multiply(roots_[m], Multiply(head(gradient).col(m).transpose(), roots_[m]).transpose());
      }
      tail(solved) = moves_.Solve(tail(gradient));
      return Vector(solved / ratio);
    };
    Vector point(coefficients.size() + directions_.size());
    head(point) = coefficients;
    tail(point) = directions_;
    const Minimum minimum = Minimise(lbfgs, point, lbfgs.evaluate(point));
    coefficients = head(minimum.point);
    directions_ = Orthonormalise(tail(minimum.point));
    return minimum.promise;
  }

  const Problem& problem_;
  Candidate fit_;
  Whitened space_;
  Matrix directions_;  // Orthonormal, in space_.
  Evaluation at_;
  DirectionPrior prior_;
  DirectionCurvature moves_;
  std::vector<Matrix> roots_;
};

}  // namespace

Evaluation Candidate::EvaluateAt(const Problem& problem, const Matrix& z) const {
  Evaluation at = link.Evaluate(z, problem, latent_variances);
  if (!intercepts.empty()) intercepts.Rescore(problem, link, latent_variances, at);
  return at;
}

Candidate Begin(const Problem& problem, const Indices& inputs, const Matrix& directions,
                const Family& family, const BumpShape& shape, std::uint64_t draw) {
  Candidate candidate;
  candidate.inputs = inputs;
  candidate.directions = directions;
  Polisher polisher(problem, std::move(candidate));
  polisher.StartLink(family, shape, draw);
  polisher.Look();
  polisher.StartLine();
  polisher.Measure(false, false);
  polisher.Step(3, false);
  polisher.RefitLaws(false);
  polisher.Measure(true, false);
  polisher.Step(3, false);
  return polisher.Finish();
}

double NullScore(const Problem& problem, const Family& family) {
  Candidate candidate;
  Index column = 0;
  problem.covariance.diagonal().maxCoeff(&column);
  candidate.inputs = {column};
  candidate.directions = Vector::Unit(problem.inputs(), column);
  Polisher polisher(problem, std::move(candidate));
  polisher.StartLink(family, {}, 0);
  polisher.Flatten();
  polisher.Look();
  double score = polisher.Measure(false, false);
  for (int round = 0; round < 3 * kMostRounds; ++round) {
    polisher.Step(2, false);
    polisher.RefitLaws(round > 1);
    const double before = std::exchange(score, polisher.Measure(false, false));
    if (round > 2 && std::abs(before - score) < kLeastGain / 10) break;
  }
  return score + problem.null_score - SupportCost(problem, {column}) - kPrior.direction;
}

Candidate WithoutIntercepts(const Problem& problem, Candidate candidate) {
  if (candidate.intercepts.empty()) return candidate;
  const Matrix z = Multiply(problem.x, candidate.directions);
  candidate.intercepts = {};
  candidate.latent_variances.setZero();
  Link& link = candidate.link;
  link.laws = Link(link.basis, z, problem, candidate.family).laws;
  const Evaluation at = candidate.EvaluateAt(problem, z);
  for (const bool settled : {false, false, true})
    link.RefitLaws(at, problem, candidate.latent_variances, settled);
  return candidate;
}

Candidate Polish(const Problem& problem, Candidate candidate, double rival, bool moving) {
  Polisher polisher(problem, std::move(candidate));
  polisher.Look();
  double before = kNoRival;
  Matrix earlier;
  int round = 0;
  for (;; ++round) {
    polisher.RefitLaws(true);
    const double score = polisher.Measure(true, true);
    const double gain = std::abs(std::exchange(before, score) - score);
    if (gain < kLeastGain || score - 5 * gain > rival || round == kMostRounds) break;
    earlier = polisher.directions();
    polisher.Step(5, moving);
  }
  const bool converged =
      round < kMostRounds || (Gram(earlier) - Gram(polisher.directions())).norm() < kSettledMove;
  candidate = polisher.Finish();
  candidate.converged = converged;
  return candidate;
}

Candidate PolishOnSums(const Problem& problem, Candidate candidate, const SumLikelihood& sum,
                       double ratio) {
  Polisher polisher(problem, std::move(candidate));
  polisher.Look();
  polisher.Measure(false, true);
  polisher.StepOnSums(sum, ratio);
  return polisher.Finish();
}

}  // namespace lsgdr::adaptive
