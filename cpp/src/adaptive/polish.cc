#include "adaptive/polish.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "adaptive/curvature.h"
#include "adaptive/starts.h"
#include "learning/lbfgs.h"
#include "learning/row_blocks.h"
#include "runtime/random.h"

namespace lsgdr::adaptive {
namespace {

constexpr int kMostRounds = 12;
// The rounds end when the score changes by less than this.
constexpr double kLeastGain = 2;
// A span that moves less than this in the last round is settled, though its link may still gain.
constexpr double kSettledMove = 0.03;
constexpr int kMostPasses = 8;
// They end when each loading would move by less than a sixth of its standard error.
constexpr double kLeastWanted = 0.03;
// Evaluations of the likelihood between two changes of the penalties: while a link is first fitted,
// and later. A step may take the spare ones to find any descent, and ends on a gain below the last.
constexpr int kFirstEvaluations = 3;
constexpr int kEvaluations = 5;
constexpr int kSpareEvaluations = 8;
constexpr double kStepTolerance = 0.2;
// A pass costs far more, so it must promise more.
constexpr double kPassTolerance = 0.5;
// Gains shrink from round to round, so all that remain come to less than this many of the last.
constexpr double kRoundsOfHope = 5;
// Those of the basis that are a line in z, and a quadratic.
constexpr Index kLineGroups = 2;
constexpr Index kPolynomialGroups = 3;
// From the constant to the narrow bumps. The evidence soon replaces them.
constexpr std::array<double, Basis::kGroups> kFirstPenalties = {1e-3, 1, 4, 2, 8};

class Polisher {
 public:
  Polisher(const Problem& problem, Candidate candidate)
      : problem_(problem),
        fit_(std::move(candidate)),
        space_(problem, fit_.inputs),
        directions_(space_.Locate(problem, fit_.directions)),
        blocks_(problem.count()) {}

  void StartLink(const Family& family, const BumpShape& shape, std::uint64_t draw) {
    const Matrix z = Multiply(space_.x, directions_);
    const AdaptiveOptions& options = problem_.options;
    const std::uint64_t seed = draw == 0 ? options.seed : Random(options.seed, draw).Next();
    fit_.family = family;
    fit_.shape = shape;
    fit_.link = Link(Basis(z, problem_.weights, options.centres, seed, shape), z, problem_, family);
    fit_.effects = RandomEffects(problem_, fit_.link);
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

  // Leaves only the basis's first groups free.
  void Restrict(Index groups) {
    fit_.penalties.bottomRows(fit_.penalties.rows() - fit_.link.basis.Start(groups))
        .setConstant(kSwitchedOff);
  }

  void Look() { Evaluate(at_, directions_); }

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
    Context& context = problem_.context;
    RandomEffects& effects = fit_.effects;
    effects.Update(problem_, link, fit_.latent_variances, at_);
    Matrix outside(space_.x.rows(), space_.rank());
    blocks_.ForEach([&](Index first, Index count) {
      outside.middleRows(first, count) = space_.x.middleRows(first, count);
      AddProduct(outside.middleRows(first, count), at_.features.block(first, 1, count, k),
                 directions_.transpose(), -1);
    });
    prior_ = DirectionPrior(space_, directions_, 1 / problem_.misfit_effect);
    moves_ = DirectionCurvature(outside, directions_, weights.asDiagonal() * link.Information(at_),
                                effects.Absorbed(problem_, link, at_, outside), prior_, context);
    const Matrix curvatures = weights.asDiagonal() * link.Curvatures(at_);
    // The loss is averaged over the latents' variances, which Laplace's approximation would count
    // again.
    fit_.score = 2 * at_.loss - curvatures.cwiseProduct(fit_.latent_variances).sum() +
                 link.ScoreOffset() + moves_.cost() + prior_.cost + effects.Cost() -
                 problem_.null_score + SupportCost(problem_, fit_.inputs) +
                 kPrior.direction * static_cast<double>(k);
    fit_.variance = moves_.variance();

    fit_.score += MeasureLatents(curvatures, tune, moving);
    Rescore();
    return fit_.score;
  }

  // On the sample. The directions stay as they are unless `moving`.
  void Step(int evaluations, bool moving) {
    bool first = true;
    const auto sum = [&](const Matrix& directions) {
      if (std::exchange(first, false)) return Sum(at_, moving);
      if (moving) {
        Evaluate(trial_, directions);
        return Sum(trial_, true);
      }
      at_.latents = Multiply(at_.features, fit_.link.coefficients);
      Rescore();
      return Sum(at_, false);
    };
    const auto accept = [&] {
      if (moving) std::swap(at_, trial_);
    };
    Lbfgs lbfgs{
        {}, {}, accept, evaluations, kStepTolerance / problem_.misfit_effect, kSpareEvaluations};
    Descend(sum, lbfgs, 1);
    if (moving) return;
    const Matrix& coefficients = fit_.link.coefficients;
    blocks_.ForEach([&](Index row, Index rows) {
      const auto features = at_.features.middleRows(row, rows);
      MultiplyInto(at_.latents.middleRows(row, rows), features, coefficients);
      at_.slopes.middleRows(row, rows) = fit_.link.basis.Slopes(
          features.middleCols(1, directions_.cols()), features, coefficients);
    });
    Rescore();
  }

  void StepOnSums(const SumLikelihood& sum, double ratio, bool moving) {
    double wanted = 0;  // The squared move that the directions still ask for, in standard errors.
    const auto whitened = [&](const Matrix& directions) {
      Totals totals = sum(Multiply(space_.map, directions), fit_.link);
      if (!moving) return Totals{totals.loss, totals.coefficients, Matrix()};
      totals.directions = Multiply(space_.map.transpose(), totals.directions);
      const Matrix outward = totals.directions - Multiply(Gram(directions), totals.directions);
      wanted = outward.cwiseProduct(moves_.Solve(outward)).sum() / ratio;
      return totals;
    };
    Lbfgs lbfgs{{}, {}, {}, kMostPasses - 1, kPassTolerance};
    // The link would go on gaining long after that has ceased to matter to the directions.
    bool settled = false;
    lbfgs.accept = [&] {
      const Index free = directions_.cols() * (directions_.rows() - directions_.cols());
      settled = wanted < kLeastWanted * static_cast<double>(free);
      if (settled) lbfgs.tolerance = kNoRival;
    };
    const double promise = Descend(whitened, lbfgs, ratio);
    // A move of one standard error in each parameter would gain half their number, so allow twice
    // that.
    fit_.converged = settled || promise < static_cast<double>(directions_.size() +
                                                              fit_.link.coefficients.size());
  }

  // Orthonormal, in the whitened inputs.
  const Matrix& directions() const { return directions_; }

  Candidate Finish() {
    fit_.directions = Multiply(space_.map, directions_);
    return std::move(fit_);
  }

 private:
  void Evaluate(Evaluation& at, const Matrix& directions) const {
    fit_.EvaluateInto(at, problem_, Multiply(space_.x, directions));
  }

  Totals Sum(const Evaluation& at, bool moving) const {
    const auto product = [&](const Matrix& a, const Matrix& b) {
      return blocks_.Sum([&](Index first, Index count) {
        return WeightedProduct(a.middleRows(first, count), problem_.weights.segment(first, count),
                               b.middleRows(first, count));
      });
    };
    return {at.loss, product(at.features, at.scores),
            moving ? product(space_.x, at.gradients) : Matrix()};
  }

  // Sets the latents' posteriors, and returns their cost.
  double MeasureLatents(const Matrix& curvatures, bool tune, bool moving) {
    const Link& link = fit_.link;
    const RandomEffects& effects = fit_.effects;
    const Index latents = curvatures.cols();
    const Index size = link.basis.size();
    const Matrix grams = effects.empty() ? WeightedGrams(at_.features, curvatures) : Matrix();
    std::vector<Matrix> demeaned(latents);
    Vector costs(latents);
    roots_.resize(latents);
    problem_.context.ParallelFor(latents, [&](Index m) {
      if (!effects.empty()) demeaned[m] = effects.Demeaned(problem_, m, at_.features);
      LatentCurvature latent(effects.empty() ? Matrix(grams.middleCols(m * size, size))
                                             : WeightedGram(demeaned[m], curvatures.col(m)),
                             link.coefficients.col(m), fit_.penalties.col(m));
      costs(m) = latent.cost();
      const Vector propagated = moves_.PropagatedVariances(at_.slopes(
          Eigen::seqN(0, at_.slopes.rows()), Eigen::seqN(m, directions_.cols(), latents)));
      if (tune)
        fit_.penalties.col(m) =
            latent.Tune(link.basis, moving ? propagated.dot(curvatures.col(m)) : 0);
      roots_[m] = latent.root();
      if (m == 0) fit_.saturation = latent.Saturation(link.basis);
      if (!link.AveragesOver(m)) return;
      fit_.latent_variances.col(m) = propagated;
      if (!effects.empty()) fit_.latent_variances.col(m) += effects.Variances(problem_, m);
    });
    for (Index m = 0; m < latents; ++m) {
      if (!link.AveragesOver(m)) continue;
      const Matrix& features = effects.empty() ? at_.features : demeaned[m];
      blocks_.ForEach([&](Index first, Index count) {
        fit_.latent_variances.col(m).segment(first, count) +=
            roots_[m].Variances(features.middleRows(first, count));
      });
    }
    return costs.sum();
  }

  void Rescore() { fit_.effects.Rescore(problem_, fit_.link, fit_.latent_variances, at_); }

  // A point holds the coefficients and then the directions, which move only out of their span.
  // They are made orthonormal before use, so that z cannot grow to evade the link's penalties.
  // Returns what one more step would gain.
  double Descend(const std::function<Totals(const Matrix&)>& sum, Lbfgs& lbfgs, double ratio) {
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
      const Totals totals = sum(Orthonormalise(tail(point)));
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
      Vector solved = Vector::Zero(gradient.size());
      for (Index m = 0; m < coefficients.cols(); ++m) {
        for (Index j = 0; j < coefficients.rows(); ++j) {
          const auto axis = roots_[m].upper.col(j).head(j + 1);
          head(solved).col(m).head(j + 1) += axis.dot(head(gradient).col(m).head(j + 1)) * axis;
        }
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
  RowBlocks blocks_;
  Evaluation at_;
  Evaluation trial_;  // Kept for its memory.
  DirectionPrior prior_;
  DirectionCurvature moves_;
  std::vector<InverseRoot> roots_;
};

}  // namespace

Evaluation Candidate::EvaluateAt(const Problem& problem, const Matrix& z) const {
  Evaluation at;
  EvaluateInto(at, problem, z);
  return at;
}

void Candidate::EvaluateInto(Evaluation& at, const Problem& problem, const Matrix& z) const {
  link.Place(at, z);
  effects.Rescore(problem, link, latent_variances, at);
}

Candidate Begin(const Problem& problem, const Indices& inputs, const Matrix& directions,
                const Family& family, const BumpShape& shape, std::uint64_t draw, bool straight) {
  Candidate candidate;
  candidate.inputs = inputs;
  candidate.directions = directions;
  Polisher polisher(problem, std::move(candidate));
  polisher.StartLink(family, shape, draw);
  if (straight) polisher.Restrict(kLineGroups);
  polisher.Look();
  polisher.StartLine();
  polisher.Measure(false, false);
  polisher.Step(kFirstEvaluations, false);
  polisher.RefitLaws(false);
  polisher.Measure(true, false);
  polisher.Step(kFirstEvaluations, false);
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
  polisher.Restrict(1);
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

Candidate WithoutRandomEffects(const Problem& problem, Candidate candidate) {
  if (candidate.effects.empty()) return candidate;
  const Matrix z = Multiply(problem.x, candidate.directions);
  candidate.effects = {};
  if (!problem.has_intercepts) return candidate;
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
    if (gain < kLeastGain / problem.misfit_effect || score - kRoundsOfHope * gain > rival ||
        round == kMostRounds)
      break;
    earlier = polisher.directions();
    polisher.Step(kEvaluations, moving);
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
  polisher.StepOnSums(sum, ratio, true);
  return polisher.Finish();
}

Candidate BeginOnSums(const Problem& problem, const Matrix& directions, const SumLikelihood& sum,
                      double ratio) {
  Candidate candidate;
  candidate.inputs = Range(problem.inputs());
  candidate.directions = directions;
  Problem pooled = problem;
  pooled.has_intercepts = false;
  Polisher polisher(pooled, std::move(candidate));
  polisher.StartLink(problem.target.Families(problem)[0], {}, 0);
  polisher.Restrict(kPolynomialGroups);
  polisher.Look();
  for (const bool settled : {false, true, true}) polisher.RefitLaws(settled);
  polisher.Measure(false, false);
  polisher.StepOnSums(sum, ratio, false);
  return polisher.Finish();
}

}  // namespace lsgdr::adaptive
