#include "adaptive/polish.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "adaptive/curvature.h"
#include "adaptive/descent.h"
#include "adaptive/starts.h"

namespace lsgdr::adaptive {
namespace {

class Polisher {
 public:
  Polisher(const Problem& problem, Candidate candidate)
      : problem_(problem),
        fit_(std::move(candidate)),
        space_(problem, fit_.inputs),
        directions_(space_.Locate(problem, fit_.directions)) {}

  void StartLink(Family family) {
    fit_.link = Link(problem_, Multiply(space_.x, directions_), family);
    const Basis& basis = fit_.link.basis;
    const Index latents = fit_.link.coefficients.cols();
    fit_.doubts.setZero(problem_.x.rows(), latents);
    fit_.penalties.resize(basis.size(), latents);
    const std::array<double, Basis::kGroups> first = {1e-3, 1, Knob("P2", 4), Knob("P3", 2), Knob("P4", 8)};
    for (Index group = 0; group < Basis::kGroups; ++group) {
      fit_.penalties.bottomRows(basis.size() - basis.Start(group)).setConstant(first[group]);
    }
  }

  void Look() { at_ = Evaluate(directions_); }

  void Adapt(bool settled) {
    fit_.link.Adapt(at_, problem_.y, problem_.weights, fit_.doubts, settled);
    fit_.link.Rescore(at_, problem_.y, problem_.weights, fit_.doubts);
  }

  // Takes the curvatures, and from them the score, new penalties and new doubts.
  double Measure(int tuning_steps, bool moving) {
    const Link& link = fit_.link;
    const Vector& weights = problem_.weights;
    Matrix outside = space_.x;
    AddProduct(outside, at_.features.middleCols(1, directions_.cols()), directions_.transpose(), -1);
    prior_.emplace(space_, directions_);
    moves_.emplace(outside, directions_, weights.asDiagonal() * link.Information(at_), *prior_);
    const Matrix curvatures = weights.asDiagonal() * link.Curvatures(at_);
    const Matrix pulls = WeightedProduct(at_.features, weights, at_.scores);
    // The loss is averaged over the doubts, which Laplace's approximation counts again.
    fit_.score = 2 * at_.loss - curvatures.cwiseProduct(fit_.doubts).sum() + link.Offset() + moves_->cost() + prior_->cost +
                 SupportCost(problem_, static_cast<Index>(fit_.inputs.size())) + Knob("KCOST", 6) * directions_.cols();
    roots_.clear();
    const Index latents = pulls.cols();
    Matrix wobbles(weights.size(), latents);
    for (Index m = 0; m < latents; ++m) wobbles.col(m) = moves_->Doubts(at_.slopes(Eigen::all, Eigen::seqN(m, directions_.cols(), latents)));
    for (Index m = 0; m < latents; ++m) {
      problem_.context.Check();
      LatentCurvature latent(link.basis, at_.features, curvatures.col(m), link.coefficients.col(m), pulls.col(m),
                             fit_.penalties.col(m), tuning_steps, moving ? Knob("EXTRA", 0) * wobbles.col(m).dot(curvatures.col(m)) : 0);
      fit_.score += latent.cost;
      if (link.Heeds(m)) fit_.doubts.col(m) = Multiply(at_.features, latent.root).rowwise().squaredNorm() + Knob("WOB", 1) * wobbles.col(m);
      roots_.push_back(std::move(latent.root));
    }
    link.Rescore(at_, problem_.y, weights, fit_.doubts);
    return fit_.score;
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
    Descend(sum, {{}, {}, [&] { at_ = std::move(trial); }, evaluations, Knob("ITOL", 0.05)}, 1);
    if (moving) Look();
  }

  void StepOnSums(const SumLikelihood& sum, double ratio) {
    const auto whitened = [&](const Matrix& directions) {
      Totals totals = sum(Multiply(space_.map, directions), fit_.link);
      totals.directions = Multiply(space_.map.transpose(), totals.directions);
      return totals;
    };
    Descend(whitened, {{}, {}, [] {}, static_cast<int>(Knob("PASSES", 6)), 0.5}, ratio);
  }

  Candidate Finish() {
    fit_.directions = Multiply(space_.map, directions_);
    return std::move(fit_);
  }

 private:
  Evaluation Evaluate(const Matrix& directions) const {
    problem_.context.Check();
    return fit_.link.Evaluate(Multiply(space_.x, directions), problem_.y, problem_.weights, fit_.doubts);
  }

  // A point holds the coefficients and then the directions, which move only out of their span.
  void Descend(const std::function<Totals(const Matrix&)>& sum, Descent descent, double ratio) {
    Matrix& coefficients = fit_.link.coefficients;
    const auto head = [&](auto& point) { return Matrix::Map(point.data(), coefficients.rows(), coefficients.cols()); };
    const auto tail = [&](auto& point) { return Matrix::Map(point.data() + coefficients.size(), directions_.rows(), directions_.cols()); };
    descent.evaluate = [&](const Vector& point) {
      coefficients = head(point);
      const Totals totals = sum(tail(point));
      const Matrix shrink = fit_.penalties.cwiseProduct(coefficients);
      Matrix pull = prior_->inputs.asDiagonal() * Multiply(tail(point), prior_->directions);
      Slope slope{totals.loss + (shrink.cwiseProduct(coefficients).sum() + pull.cwiseProduct(tail(point)).sum()) / 2,
                  Vector::Zero(point.size())};
      head(slope.gradient) = shrink - totals.coefficients;
      if (totals.directions.size() > 0) {
        pull -= totals.directions;
        tail(slope.gradient) = pull - Multiply(directions_, Multiply(directions_.transpose(), pull));
      }
      return slope;
    };
    descent.precondition = [&](const Vector& gradient) {
      Vector solved(gradient.size());
      for (Index m = 0; m < coefficients.cols(); ++m) {
        head(solved).col(m) = Multiply(roots_[m], Multiply(head(gradient).col(m).transpose(), roots_[m]).transpose());
      }
      tail(solved) = moves_->Solve(tail(gradient));
      return Vector(solved / ratio);
    };
    Vector point(coefficients.size() + directions_.size());
    head(point) = coefficients;
    tail(point) = directions_;
    point = Minimise(descent, point, descent.evaluate(point));
    coefficients = head(point);
    directions_ = Orthonormalise(tail(point));
  }

  const Problem& problem_;
  Candidate fit_;
  Whitened space_;
  Matrix directions_;  // Orthonormal, in space_.
  Evaluation at_;
  std::optional<DirectionPrior> prior_;
  std::optional<DirectionCurvature> moves_;
  std::vector<Matrix> roots_;
};

}  // namespace

Candidate Begin(const Problem& problem, const Indices& inputs, const Matrix& directions, Family family) {
  Candidate candidate;
  candidate.inputs = inputs;
  candidate.directions = directions;
  Polisher polisher(problem, std::move(candidate));
  polisher.StartLink(family);
  polisher.Look();
  for (int round = 0; round < Knob("BEGIN", 2); ++round) {
    if (round > 0) polisher.Adapt(false);
    polisher.Measure(round > 0 ? 2 : 0, false);
    polisher.Step(3, false);
  }
  return polisher.Finish();
}

Candidate Polish(const Problem& problem, Candidate candidate, double rival) {
  Polisher polisher(problem, std::move(candidate));
  polisher.Look();
  double before = std::numeric_limits<double>::infinity();
  for (int round = 0;; ++round) {
    polisher.Adapt(true);
    const double score = polisher.Measure(Knob("TUNE", 2), true);
    if (Knob("TRACE", 0) > 1) std::printf("    %.1f", score);
    const double gain = std::abs(before - score);
    if (round == Knob("MAXR", 12) || gain < Knob("OTOL", 1) || (round > 1 && score - Knob("HOPE", 6) * gain > rival)) break;
    before = score;
    polisher.Step(Knob("EVALS", 5), true);
  }
  candidate = polisher.Finish();
  if (Knob("TRACE", 0)) std::printf("  k=%ld m=%zu r=%ld score %.1f\n", candidate.dimension(), candidate.inputs.size(), candidate.link.coefficients.cols(), candidate.score);
  return candidate;
}

Candidate PolishOnSums(const Problem& problem, Candidate candidate, const SumLikelihood& sum, double ratio) {
  Polisher polisher(problem, std::move(candidate));
  polisher.Look();
  polisher.Measure(0, true);
  polisher.StepOnSums(sum, ratio);
  return polisher.Finish();
}

}  // namespace lsgdr::adaptive
