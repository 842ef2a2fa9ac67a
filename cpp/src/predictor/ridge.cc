#include "predictor/ridge.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "learning/warp.h"
#include "linalg/large.h"
#include "linalg/triangular.h"
#include "runtime/require.h"
#include "selection/folds.h"

namespace lsgdr::predictor {
namespace {

constexpr Index kFirstCentres = 64;
constexpr Index kRowsPerTask = 128;
constexpr Index kRowsPerStrip = 1024;
constexpr Index kGramPanel = 96;
// A change of penalty must gain this many standard errors.
constexpr double kClear = 1;
// Penalties are the likelihood's choice times powers of this.
constexpr double kPenaltyStep = 3;
constexpr int kMostPenaltySteps = 21;
// Up to this many centres are drawn at random, and are cheap enough to try whatever they gain.
constexpr Index kCheapCentres = 256;
// Up to this many rows are cheap enough to be centres all at once.
constexpr Index kCheapRows = 512;
// With more centres, the penalty is searched for only if the search on fewer gained this share.
constexpr double kLeastSearchGain = 0.02;
// The centres double while that lowers the held-out error by this share for each.
constexpr double kLeastCentreGain = 1.5e-5;
// They pass kMostAutoCentres only if the doubling that reached it gained this share.
constexpr Index kMostFineCentres = 2 * kMostAutoCentres;
constexpr double kFineDetailGain = 0.02;
// A term with this many times the error of another adds little to a blend.
constexpr double kHopelessError = 1.4;
// Kernels are used as they are if that adds no more to their variance, in units of the noise's.
constexpr double kHarmlessJitter = 1e-3;

// Calls work(first, count) on consecutive ranges.
void ForEachRange(Context& context, Index total, Index step,
                  const std::function<void(Index, Index)>& work) {
  context.ParallelFor((total + step - 1) / step,
                      [&](Index task) { work(task * step, std::min(step, total - task * step)); });
}

// The precision of the weights, with `jitter` added to the variance of the kernel.
Matrix PriorPrecision(const Term& term, const Tuning& tuning, double jitter) {
  Matrix precision = Matrix::Zero(term.features(), term.features());
  precision.bottomRightCorner(term.centres(), term.centres()) = term.KernelOfCentres();
  precision.diagonal().tail(term.centres()).array() += jitter;
  precision.diagonal().head(term.plain_features()) = PlainVariances(term, tuning).cwiseInverse();
  return precision;
}

// Each target's penalty, from one number of centres to the next.
struct PenaltySteps {
  std::vector<int> steps;  // For each column of the losses.
  double gain = 0;         // The share of the error that the last search saved.
};

struct Solution {
  Matrix weights;
  Matrix errors;  // Of the held-out predictions.
};

// Chooses each target's penalty by held-out error.
class PenaltySearch {
 public:
  // `noise` is the variance that the term is expected to leave, in the units of the tuning.
  PenaltySearch(const Problem& problem, double noise, std::function<Solution(double penalty)> solve)
      : problem_(problem), noise_(noise), solve_(std::move(solve)) {}

  // It starts from `state`, and updates it. The weights that `solve` gave go to white_weights.
  FittedTerm Choose(const Term& term, PenaltySteps& state) {
    std::vector<int>& steps = state.steps;
    const bool trusted = problem_.trusts_likelihood();
    const bool searches =
        steps.empty() || term.centres() <= kCheapCentres || state.gain > kLeastSearchGain;
    state.gain = 0;
    const Index losses = problem_.target.Losses(problem_.targets.topRows(1)).cols();
    for (Index loss = 0; loss < losses; ++loss) {
      if (static_cast<Index>(steps.size()) == loss) steps.push_back(trusted ? 0 : Scan(loss));
      if (!searches) continue;
      const double before = Error(steps[loss], loss);
      steps[loss] = Walk(steps[loss], loss);
      state.gain = std::max(state.gain, 1 - Error(steps[loss], loss) / before);
    }
    const Index targets = problem_.targets.cols();
    FittedTerm fitted{term, problem_.checked_targets, Vector(targets)};
    fitted.white_weights = At(steps[0]).solution.weights;
    for (Index t = 0; t < targets; ++t) {
      const Solution& solution = At(steps[t % losses]).solution;
      fitted.white_weights.col(t) = solution.weights.col(t);
      fitted.penalties(t) = Penalty(steps[t % losses]);
      fitted.held_out.col(t) -= solution.errors.col(t);
    }
    return fitted;
  }

 private:
  struct Tried {
    Solution solution;
    Matrix losses;
  };

  // Uneven weights make the rows worth fewer.
  double Penalty(int step) const {
    const Sample& sample = problem_.sample;
    return noise_ * std::pow(kPenaltyStep, step) * static_cast<double>(sample.count()) /
           sample.effective_rows;
  }

  const Tried& At(int step) {
    const auto [found, is_new] = tried_.try_emplace(step);
    Tried& tried = found->second;
    if (is_new) {
      problem_.context.Check();
      tried.solution = solve_(Penalty(step));
      tried.losses = problem_.target.Losses(tried.solution.errors);
    }
    return tried;
  }

  double Error(int step, Index loss) {
    return At(step).losses.col(loss).dot(problem_.checked_shares);
  }

  // The best of a coarse grid.
  int Scan(Index loss) {
    int best = 0;
    for (int step = -6; step <= kMostPenaltySteps; step += 3) {
      if (Error(step, loss) < Error(best, loss)) best = step;
    }
    return best;
  }

  // Moves from `step` for as long as the held-out loss clearly falls.
  int Walk(int step, Index loss) {
    const int start = step;
    for (const int direction : {1, -1}) {
      while (std::abs(step + direction) <= kMostPenaltySteps &&
             0 < problem_.LowerBound(
                     At(step).losses.col(loss) - At(step + direction).losses.col(loss), kClear)) {
        step += direction;
      }
      if (step != start) break;
    }
    return step;
  }

  const Problem& problem_;
  double noise_;
  std::function<Solution(double)> solve_;
  std::map<int, Tried> tried_;
};

// On the term's features times `whitener`, or as they are if that is empty. `precision` is that of
// their weights.
class NystromRidge {
 public:
  NystromRidge(const Problem& problem, const Term& term, const Matrix& whitener,
               const Matrix& precision)
      : problem_(problem),
        precision_(precision),
        gram_(Matrix::Zero(term.features(), term.features())),
        moments_(Matrix::Zero(term.features(), problem.targets.cols())),
        checked_(LargeMatrix(term.features(), problem.checked_targets.rows())) {
    for (Index first = 0; first < problem.sample.count(); first += kRowsPerStrip) {
      AddRows(term, whitener, first, std::min(kRowsPerStrip, problem.sample.count() - first));
    }
  }

  Solution Solve(double penalty) const {
    const Cholesky cholesky = FactorSafely(gram_ + penalty * precision_, 0);
    const Matrix inverse = InvertLower(cholesky.factor());
    Matrix white = LargeMatrix(checked_.rows(), checked_.cols());
    ForEachRange(problem_.context, white.cols(), kRowsPerTask, [&](Index first, Index count) {
      white.middleCols(first, count) = MultiplyLower(inverse, checked_.middleCols(first, count));
    });
    const Matrix weights = cholesky.Solve(moments_);
    return {
        weights,
        HeldOutErrors(white, TakeRows(problem_.sample.weights, problem_.checked), problem_.groups,
                      problem_.checked_targets - Multiply(checked_.transpose(), weights))};
  }

 private:
  void AddRows(const Term& term, const Matrix& whitener, Index first_row, Index rows) {
    const Sample& sample = problem_.sample;
    const Indices& checked = problem_.checked;
    const Vector roots = sample.weights.segment(first_row, rows).cwiseSqrt();
    Matrix strip(term.features(), rows);
    ForEachRange(problem_.context, rows, kRowsPerTask, [&](Index first, Index count) {
      const Index start = first_row + first;
      Matrix features = term.Features(sample.x.middleRows(start, count).transpose());
      if (whitener.size() > 0) features = MultiplyLower(whitener, features);
      for (auto row = std::lower_bound(checked.begin(), checked.end(), start);
           row != checked.end() && *row < start + count; ++row) {
        checked_.col(row - checked.begin()) = features.col(*row - start);
      }
      strip.middleCols(first, count) = features * roots.segment(first, count).asDiagonal();
    });
    AddProduct(moments_, strip, roots.asDiagonal() * problem_.targets.middleRows(first_row, rows));
    // The longest panels come first, so that the threads end together.
    ForEachRange(problem_.context, strip.rows(), kGramPanel, [&](Index first, Index count) {
      const Index below = strip.rows() - first;
      AddProduct(gram_.block(first, first, below, count), strip.bottomRows(below),
                 strip.middleRows(first, count).transpose());
    });
  }

  const Problem& problem_;
  const Matrix& precision_;
  Matrix gram_;  // Its lower triangle.
  Matrix moments_;
  Matrix checked_;  // The features of the checked rows.
};

FittedTerm FitOnCentres(const Problem& problem, const Term& term, const Tuning& tuning,
                        PenaltySteps& steps) {
  // Whitening every row's features doubles the cost. Without it, a jitter must outweigh the
  // rounding in their Gram matrix.
  const double amplitude = tuning.amplitudes.sum();
  const double rounding =
      1e-15 * amplitude * amplitude * static_cast<double>(problem.sample.count() * term.centres());
  const bool whitens = rounding > kHarmlessJitter;
  Matrix precision = PriorPrecision(term, tuning, 1e-10 * amplitude + (whitens ? 0 : rounding));
  const Matrix factor = FactorSafely(precision, 0).factor();
  Matrix whitener = whitens || !problem.sample.whole ? InvertLower(factor) : Matrix();
  if (whitens) precision.setIdentity();
  // What the centres cannot express acts as more noise. The last ones show its variance, as each
  // pivot is what the earlier centres leave of one. Those rows are harder than most, hence the
  // half.
  const Vector pivots = factor.diagonal().tail((term.centres() + 7) / 8);
  const double noise = 1 + pivots.cwiseAbs2().mean() / 2;
  const NystromRidge ridge(problem, term, whitens ? whitener : Matrix(), precision);
  FittedTerm fitted = PenaltySearch(problem, noise, [&](double penalty) {
                        return ridge.Solve(penalty);
                      }).Choose(term, steps);
  fitted.term.weights =
      whitens ? Multiply(whitener.transpose(), fitted.white_weights) : fitted.white_weights;
  if (problem.sample.whole) return fitted;
  if (!whitens) fitted.white_weights = Multiply(factor.transpose(), fitted.term.weights);
  fitted.whitener = std::move(whitener);
  return fitted;
}

Term TermOn(const Problem& problem, const Coordinates& coordinates, const Tuning& tuning,
            const Indices& rows) {
  return {coordinates, tuning.warps, tuning.amplitudes,
          WarpColumns(tuning.warps, coordinates.Of(TakeRows(problem.sample.x, rows))),
          tuning.widths};
}

// Adds rows to `centres` until there are `count`. They are shuffled, so that the leading ones are a
// fair sample too.
void AddCentres(Vector chances, Index count, Random& random, Indices& centres) {
  for (const Index row : centres) chances(row) = 0;
  const Indices picked = PickCentres(chances, count - static_cast<Index>(centres.size()), random);
  for (const Index place : random.Permutation(static_cast<Index>(picked.size())))
    centres.push_back(picked[place]);
}

// With every row as a centre, a row's weight would be in proportion to its residual. So the rows
// that a term misses most are the best further centres.
Vector Misses(const Problem& problem, const Term& term) {
  Vector misses(problem.sample.count());
  ForEachRange(problem.context, misses.size(), kRowsPerStrip, [&](Index first, Index count) {
    misses.segment(first, count) =
        (problem.targets.middleRows(first, count) -
         term.Values(problem.sample.x.middleRows(first, count).transpose()))
            .rowwise()
            .norm();
  });
  return misses.array() + 0.1 * misses.mean() + 1e-30;
}

// The share of the held-out error that is saved. The largest errors are capped, as a few wild rows
// must not decide how many centres all rows get.
double Gain(const Problem& problem, const Matrix& before, const Matrix& after) {
  const Vector earlier = (problem.checked_targets - before).rowwise().squaredNorm();
  const Vector later = (problem.checked_targets - after).rowwise().squaredNorm();
  Vector sorted = earlier;
  const auto cap = sorted.end() - 1 - (problem.family.measured ? sorted.size() / 100 : 0);
  std::nth_element(sorted.begin(), cap, sorted.end());
  return 1 - later.cwiseMin(*cap).dot(problem.checked_shares) /
                 (earlier.cwiseMin(*cap).dot(problem.checked_shares) + 1e-300);
}

// With every row as a centre. This is quicker, and loses no digits when there is little noise.
FittedTerm FitExactly(const Problem& problem, const Coordinates& coordinates, const Tuning& tuning,
                      PenaltySteps& steps) {
  const Sample& sample = problem.sample;
  const Term term = TermOn(problem, coordinates, tuning, Range(sample.count()));
  Matrix features = term.Features(sample.x.transpose());
  const auto plain = features.topRows(term.plain_features());
  const Matrix weighted = PlainVariances(term, tuning).asDiagonal() * plain;
  auto covariance = features.bottomRows(term.centres());
  AddProduct(covariance, Matrix(plain.transpose()), weighted);
  const Vector prior = covariance.diagonal();
  const auto solve = [&](double penalty) {
    covariance.diagonal() = prior + penalty * sample.weights.cwiseInverse();
    const Cholesky cholesky = FactorSafely(covariance, 0);
    const Matrix inverse = InvertLower(cholesky.factor());
    const Matrix duals = cholesky.Solve(problem.targets);
    Matrix errors = inverse.colwise().squaredNorm().cwiseInverse().asDiagonal() * duals;
    for (const Indices& rows : problem.groups) {
      const Matrix own = FactorSafely(Gram(TakeColumns(inverse, rows).transpose()), 0)
                             .Solve(TakeRows(duals, rows));
      for (Index i = 0; i < own.rows(); ++i) errors.row(rows[i]) = own.row(i);
    }
    return Solution{duals, TakeRows(errors, problem.checked)};
  };
  FittedTerm fitted = PenaltySearch(problem, 1, solve).Choose(term, steps);
  fitted.centre_rows = Random(problem.seed, 0xce).Permutation(sample.count());
  fitted.term = TermOn(problem, coordinates, tuning, fitted.centre_rows);
  fitted.term.weights.resize(term.features(), problem.targets.cols());
  fitted.term.weights << Multiply(weighted, fitted.white_weights),
      TakeRows(fitted.white_weights, fitted.centre_rows);
  return fitted;
}

}  // namespace

Vector PlainVariances(const Term& term, const Tuning& tuning) {
  Vector variances = Vector::Constant(term.plain_features(),
                                      tuning.linear / static_cast<double>(tuning.warps.cols()));
  variances(0) = tuning.linear;
  return variances;
}

Cholesky FactorSafely(const Eigen::Ref<const Matrix>& gram, double ridge) {
  for (;; ridge = std::max(10 * ridge, 1e-15 * gram.diagonal().cwiseAbs().maxCoeff() + 1e-300)) {
    Cholesky cholesky(gram, ridge);
    if (cholesky.ok()) return cholesky;
    Require<Error>(gram.allFinite(), "A matrix to be factorised is not finite.");
    Require<Error>(std::isfinite(ridge), "A matrix to be factorised is too large.");
  }
}

FittedTerm FitTerm(const Problem& problem, const Coordinates& coordinates, const Tuning& tuning,
                   double rival) {
  const Sample& sample = problem.sample;
  const bool automatic = problem.centres == kAuto;
  const Index usual = sample.count() < 2 * kMostFineCentres ? kMostAutoCentres : kMostFineCentres;
  const Index most = std::min(automatic ? usual : problem.centres, sample.count());
  // Growing the centres finds where few suffice, and a penalty that the likelihood cannot give.
  const bool few = coordinates.count() <= kFewCoordinates;
  const bool grows = automatic && (most < sample.count() ||
                                   (most > kCheapRows && (few || !problem.trusts_likelihood())));
  PenaltySteps steps;
  if (!grows && most == sample.count() && sample.whole)
    return FitExactly(problem, coordinates, tuning, steps);

  Random random(problem.seed, 0xce);
  const Vector chances = sample.weights.cwiseProduct(problem.emphasis);
  Indices rows;
  const auto fit = [&](Index count, const Vector& odds) {
    AddCentres(odds, count, random, rows);
    FittedTerm fitted =
        FitOnCentres(problem, TermOn(problem, coordinates, tuning, rows), tuning, steps);
    fitted.centre_rows = rows;
    return fitted;
  };
  if (!grows) return fit(most, chances);

  FittedTerm best = fit(kFirstCentres, chances);
  for (Index count = 2 * kFirstCentres; count <= most; count *= 2) {
    const bool exact = sample.whole && sample.count() <= kMostExactRows && 2 * count > most;
    FittedTerm larger =
        exact ? FitExactly(problem, coordinates, tuning, steps)
              : fit(count, count <= kCheapCentres
                               ? chances
                               : Vector(chances.cwiseProduct(Misses(problem, best.term))));
    const double error = problem.Error(larger.held_out);
    const double gain = Gain(problem, best.held_out, larger.held_out);
    const bool pays = gain > kLeastCentreGain * static_cast<double>(count);
    if (pays) best = std::move(larger);
    if (count < kCheapCentres && (pays || !few)) continue;
    const double hope = error * std::pow(1 - gain, std::log2(most) - std::log2(count));
    if (!pays || hope > kHopelessError * rival ||
        (count == kMostAutoCentres && !(gain > kFineDetailGain)))
      break;
  }
  return best;
}

}  // namespace lsgdr::predictor
