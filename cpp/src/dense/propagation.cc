#include "dense/propagation.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "adaptive/inference.h"

namespace lsgdr::dense {
namespace {

// For the link's mean curvature, in standard deviations of z.
constexpr double kDifferenceStep = 0.05;
// The rounds end when they gain less than this, plus this much for each effective parameter.
constexpr double kLeastRoundGain = 1;
constexpr double kLeastRoundShare = 0.005;
// A regression whose cost for each row is below this leaves only rounding.
constexpr double kExactFit = -20;
constexpr int kMostFailures = 2;
// Enough to show far rows, how alike the rows of a group are, and the simpler kinds of dependence.
constexpr Index kLeadingScores = 12;
// Each round offers this many inputs a loading of their own, up to a limit.
constexpr Index kOfferedSingles = 2;
constexpr Index kMostSingles = 24;

Sample WithLeadingScores(const Components& components) {
  const Sample& held = *components.sample;
  const Matrix first = components.scores.leftCols(std::min(components.rank(), kLeadingScores)) *
                       std::sqrt(held.count());
  return {{first, held.y, held.weights, held.classes, held.extras},
          IdentityFrame({first.cols(), held.y.cols(), held.classes}),
          held.whole,
          held.effective_rows,
          held.total_rows,
          held.total_effective_rows};
}

AdaptiveOptions ForIndices(AdaptiveOptions options) {
  options.inputs = {};
  return options;
}

// The symmetric matrix a^-1/2, or an empty one if a is nearly singular.
Matrix InverseRoot(const Matrix& a) {
  if (!a.allFinite() || a.diagonal().minCoeff() <= 0) return {};
  const Spectrum spectrum(a);
  if (spectrum.values.minCoeff() < 1e-12 * spectrum.values(0)) return {};
  return Gram(spectrum.vectors * spectrum.values.array().pow(-0.25).matrix().asDiagonal());
}

// Adds the inputs that correlate most with what the fit leaves unexplained.
void OfferSingles(const Components& components, const Matrix& residuals, Indices& singles) {
  const Index rows = residuals.rows();
  if (components.singles.empty()) return;
  Vector sizes = InnerProducts(components.single_values(), residuals).rowwise().squaredNorm();
  for (const Index single : singles) sizes(single) = 0;
  for (Index offer = 0; offer < kOfferedSingles &&
                        static_cast<Index>(singles.size()) < std::min(kMostSingles, rows / 10);
       ++offer) {
    Index best = 0;
    if (sizes.maxCoeff(&best) <= 0) return;
    sizes(best) = 0;
    // Where classes are nearly apart, a few rows hold all the residuals, and any rare input fits
    // them.
    const Matrix terms =
        Demeaned(components.single_values().col(best)).col(0).asDiagonal() * residuals;
    const double statistic =
        (terms.colwise().sum().array().square() / (terms.colwise().squaredNorm().array() + 1e-200))
            .sum();
    if (statistic > std::log(static_cast<double>(components.axes.rows()))) singles.push_back(best);
  }
}

}  // namespace

// Working responses whose noises are uncorrelated and of about unit variance.
struct Propagation::Step {
  Matrix working;
  Indices singles;
};

double CountParameters(const Fit& fit) {
  double count = 0;
  for (const Regression& regression : fit.regressions)
    count += regression.kept.sum() + static_cast<double>(fit.singles.size());
  return count;
}

Matrix FittedIndices(const Fit& fit) {
  Matrix fitted(fit.z.rows(), fit.dimension());
  for (Index a = 0; a < fitted.cols(); ++a) fitted.col(a) = fit.regressions[a].fitted;
  return Multiply(fitted, fit.mixing).rowwise() - fit.origin.transpose();
}

Matrix RegressedResponses(const Fit& fit) {
  if (fit.dimension() == 0) return {};
  return Multiply(fit.working,
                  Cholesky(Gram(fit.mixing.transpose())).Solve(fit.mixing.transpose()));
}

Propagation::Propagation(const Shrinkage& shrinkage, const AdaptiveOptions& options,
                         Context& context)
    : shrinkage_(shrinkage),
      options_(ForIndices(options)),
      problem_(WithLeadingScores(shrinkage.components()), options_,
               std::min(shrinkage.components().rank(), kLeadingScores), context) {
  // A group is held out whole, so its intercept would be of no use to the regressions.
  problem_.has_intercepts = false;
  problem_.sample_suffices = false;
  problem_.weights /= std::exchange(problem_.design_effect, 1);
  families_ = problem_.target.Families(problem_);
}

Matrix Propagation::Weighted(const Matrix& columns) const {
  return (problem_.weights / problem_.weights.mean()).asDiagonal() *
         Centred(columns, problem_.weights);
}

// Turns z as near to `near` as it can, so that the link can start where it was.
bool Propagation::Regress(Fit& fit, const Matrix& working, const Matrix& near) const {
  const Matrix centred = Demeaned(working);
  fit.regressions = shrinkage_.Fit(centred, fit.singles);
  Matrix held_out(working.rows(), working.cols());
  for (Index a = 0; a < working.cols(); ++a) held_out.col(a) = fit.regressions[a].held_out;
  const Vector shares = problem_.weights / problem_.rows();
  const Matrix deviations = Centred(held_out, shares);
  const Matrix covariance = WeightedGram(deviations, shares);
  const Vector inverses = (covariance.diagonal().array() + 1e-200).rsqrt();
  const Matrix root = InverseRoot(inverses.asDiagonal() * covariance * inverses.asDiagonal());
  if (root.size() == 0) return false;
  fit.mixing = inverses.asDiagonal() * root;
  if (near.size() > 0) {
    const Matrix overlap = WeightedProduct(Multiply(deviations, fit.mixing), shares, near);
    const Matrix balance = InverseRoot(Gram(overlap.transpose()));
    if (balance.size() == 0) return false;
    fit.mixing = Multiply(fit.mixing, Multiply(overlap, balance));
  }
  fit.z = Multiply(deviations, fit.mixing);
  fit.origin = Multiply(Multiply(shares.transpose(), held_out), fit.mixing).transpose();
  fit.working = Multiply(centred, fit.mixing);
  return true;
}

void Propagation::FitLink(Fit& fit, bool afresh) const {
  const Index k = fit.dimension();
  const adaptive::Problem problem = problem_.WithWhiteInputs(fit.z);
  if (afresh)
    fit.link = adaptive::Begin(problem, Range(k), Matrix::Identity(k, k), families_[fit.family]);
  fit.link = adaptive::Polish(problem, std::move(fit.link), adaptive::kNoRival);
  // Among rows that are alike, a lower held-out value betrays a higher response. A link that lives
  // on that does worse on the fitted indices, where an honest one does better.
  const auto loss = [&](const Matrix& z) {
    return fit.link.link.Evaluate(z, problem, fit.link.latent_variances).loss;
  };
  const double leak = 2 * std::max(0.0, loss(FittedIndices(fit)) - loss(fit.z));
  fit.held_out =
      fit.link.score + leak + static_cast<double>(fit.singles.size()) * shrinkage_.SingleCost(k);
  fit.score = fit.held_out;
  for (const Regression& regression : fit.regressions) fit.score += regression.complexity;
  if (!std::isfinite(fit.score)) fit.score = adaptive::kNoRival;
}

Fit Propagation::Begin(const Matrix& working, Indices singles, Index family) const {
  Fit fit;
  fit.singles = std::move(singles);
  fit.family = family;
  if (!Regress(fit, working, {})) return {};
  FitLink(fit, true);
  fit.provisional = std::any_of(
      fit.regressions.begin(), fit.regressions.end(), [&](const Regression& regression) {
        return regression.cost < kExactFit * static_cast<double>(working.rows());
      });
  return fit;
}

// The response is z times the link's mean curvature, plus its gradient. On average that does not
// change with a row's z, so a row's own y cannot return to it through the other rows.
Propagation::Step Propagation::StepFrom(const Fit& fit, const Matrix& z) const {
  const Index k = fit.dimension();
  const Vector shares = problem_.weights / problem_.rows();
  const auto gradients_at = [&](const Matrix& at) {
    return fit.link.link.Evaluate(at, problem_, fit.link.latent_variances).gradients;
  };
  const Matrix gradients = gradients_at(z);
  Matrix curvature(k, k);
  for (Index a = 0; a < k; ++a) {
    Matrix moved = z;
    moved.col(a).array() += kDifferenceStep;
    curvature.row(a) =
        Multiply(shares.transpose(), gradients - gradients_at(moved)) / kDifferenceStep;
  }
  const Matrix pulls = Weighted(gradients);
  Matrix noise = Gram(pulls.transpose()) / static_cast<double>(z.rows());
  noise.diagonal().array() += 1e-9 * noise.trace() + 1e-100;
  Matrix axes = InverseRoot(noise);
  if (axes.size() == 0) return {};

  // Each axis has its own shrinkage, so the part that single inputs do not explain should rest on
  // as few of them as it can.
  Matrix diffuse = Multiply(z, Multiply(curvature, axes));
  if (!fit.singles.empty()) {
    const Matrix own = Decorrelated(
        TakeColumns(shrinkage_.components().single_values(), fit.singles), shares, 1e-10);
    diffuse -= Multiply(own, WeightedProduct(own, shares, diffuse));
  }
  axes = Multiply(axes, Spectrum(WeightedGram(diffuse, shares)).vectors);
  Step step{Multiply(Multiply(z, curvature) + pulls, axes), fit.singles};
  OfferSingles(shrinkage_.components(), Multiply(pulls, axes), step.singles);
  return step;
}

// A round that fails is tried again from halfway, where the indices are still held out.
Fit Propagation::Iterate(Fit fit, int most_rounds, double rival) const {
  if (fit.score == adaptive::kNoRival) return fit;
  fit.converged = true;
  Matrix from = fit.z;
  int failures = 0;
  for (int round = 0; round < most_rounds; ++round) {
    const Step step = StepFrom(fit, from);
    Fit next = fit;
    next.singles = step.singles;
    next.provisional = false;
    if (step.working.size() == 0 || !Regress(next, step.working, fit.z))
      return fit.provisional ? Fit() : fit;
    FitLink(next, false);
    const double gain = fit.held_out - next.held_out;
    if (gain > 0 || fit.provisional) {
      const bool settled =
          std::abs(gain) < kLeastRoundGain + kLeastRoundShare * CountParameters(next);
      fit = std::move(next);
      if (settled || fit.score - 5 * std::abs(gain) > rival) return fit;
      from = fit.z;
    } else {
      if (++failures == kMostFailures || !(gain < -kLeastRoundGain)) return fit;
      from = (from + next.z) / 2;
    }
  }
  fit.converged = false;
  return fit;
}

Fit Propagation::Race(Fit fit) const {
  const Index usual = fit.family;
  for (Index family = 0; family < static_cast<Index>(families_.size()); ++family) {
    if (families_[family].last_resort && fit.family == usual && family != usual) continue;
    Fit other = fit;
    other.family = family;
    FitLink(other, true);
    if (other.score < fit.score) fit = std::move(other);
  }
  return fit;
}

void Propagation::Temper(const Fit& fit) {
  problem_.weights /=
      std::max(1.0, adaptive::Inference(problem_.WithWhiteInputs(fit.z), fit.link).dispersion);
  families_ = problem_.target.Families(problem_);
}

}  // namespace lsgdr::dense
