#include "predictor/ridge.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "learning/warp.h"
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
constexpr Index kCheapValues = Index{1} << 21;
// The centres double while that lowers the held-out error by this share.
constexpr double kLeastCentreGain = 0.002;
// They pass kMostAutoCentres only if the doubling that reached it gained this share.
constexpr Index kMostFineCentres = 2 * kMostAutoCentres;
constexpr double kFineDetailGain = 0.04;

// Calls work(first, count) on consecutive ranges.
void ForEachRange(Context& context, Index total, Index step,
                  const std::function<void(Index, Index)>& work) {
  context.ParallelFor((total + step - 1) / step,
                      [&](Index task) { work(task * step, std::min(step, total - task * step)); });
}

Matrix PriorWhitener(const Term& term, const Tuning& tuning) {
  const Index plain = term.plain_features();
  const Index centres = term.features() - plain;
  Matrix whitener = Matrix::Zero(term.features(), term.features());
  whitener.diagonal().head(plain) = PlainVariances(term, tuning).cwiseSqrt();
  whitener.bottomRightCorner(centres, centres) =
      InvertLower(FactorSafely(term.KernelOfCentres(), 1e-10 * tuning.amplitudes.sum()).factor());
  return whitener;
}

struct Solution {
  Matrix weights;
  Matrix errors;  // Of the held-out predictions.
};

// Chooses each target's penalty by held-out error.
class PenaltySearch {
 public:
  PenaltySearch(const Problem& problem, std::function<Solution(double penalty)> solve)
      : problem_(problem), solve_(std::move(solve)) {}

  // `steps` receives the penalty for each column of the losses. If it has them, the search starts
  // there. The weights that `solve` gave go to white_weights.
  FittedTerm Choose(const Term& term, std::vector<int>& steps) {
    const Index losses = problem_.target.Losses(problem_.targets.topRows(1)).cols();
    const bool trusted = problem_.has_plain_targets() && !problem_.has_groups();
    for (Index loss = 0; loss < losses; ++loss) {
      if (static_cast<Index>(steps.size()) == loss) steps.push_back(trusted ? 0 : Scan(loss));
      steps[loss] = Walk(steps[loss], loss);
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
    return std::pow(kPenaltyStep, step) * static_cast<double>(sample.count()) /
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

  // The best of a coarse grid.
  int Scan(Index loss) {
    const auto error = [&](int step) {
      return At(step).losses.col(loss).dot(problem_.checked_shares);
    };
    int best = 0;
    for (int step = -6; step <= kMostPenaltySteps; step += 3) {
      if (error(step) < error(best)) best = step;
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
  std::function<Solution(double)> solve_;
  std::map<int, Tried> tried_;
};

class NystromRidge {
 public:
  NystromRidge(const Problem& problem, const Term& term, const Matrix& whitener)
      : problem_(problem),
        gram_(Matrix::Zero(term.features(), term.features())),
        moments_(Matrix::Zero(term.features(), problem.targets.cols())),
        checked_(term.features(), problem.checked_targets.rows()) {
    for (Index first = 0; first < problem.sample.count(); first += kRowsPerStrip) {
      AddRows(term, whitener, first, std::min(kRowsPerStrip, problem.sample.count() - first));
    }
  }

  Solution Solve(double penalty) const {
    const Cholesky cholesky = FactorSafely(gram_, penalty);
    const Matrix inverse = InvertLower(cholesky.factor());
    Matrix white(checked_.rows(), checked_.cols());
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
    Matrix strip(term.features(), rows);
    ForEachRange(problem_.context, rows, kRowsPerTask, [&](Index first, Index count) {
      strip.middleCols(first, count) = MultiplyLower(
          whitener, term.Features(sample.x.middleRows(first_row + first, count).transpose()));
    });
    const Indices& checked = problem_.checked;
    for (auto row = std::lower_bound(checked.begin(), checked.end(), first_row);
         row != checked.end() && *row < first_row + rows; ++row) {
      checked_.col(row - checked.begin()) = strip.col(*row - first_row);
    }
    const Vector roots = sample.weights.segment(first_row, rows).cwiseSqrt();
    strip.array().rowwise() *= roots.array().transpose();
    AddProduct(moments_, strip, roots.asDiagonal() * problem_.targets.middleRows(first_row, rows));
    ForEachRange(problem_.context, strip.rows(), kGramPanel, [&](Index first, Index count) {
      AddProduct(gram_.block(first, 0, count, first + count), strip.middleRows(first, count),
                 strip.topRows(first + count).transpose());
    });
  }

  const Problem& problem_;
  Matrix gram_;  // Its lower triangle.
  Matrix moments_;
  Matrix checked_;  // The features of the checked rows.
};

FittedTerm FitOnCentres(const Problem& problem, const Term& term, const Tuning& tuning,
                        std::vector<int>& steps) {
  Matrix whitener = PriorWhitener(term, tuning);
  const NystromRidge ridge(problem, term, whitener);
  FittedTerm fitted = PenaltySearch(problem, [&](double penalty) {
                        return ridge.Solve(penalty);
                      }).Choose(term, steps);
  fitted.term.weights = Multiply(whitener.transpose(), fitted.white_weights);
  if (!problem.sample.whole) fitted.whitener = std::move(whitener);
  return fitted;
}

// For a term whose centres are the sample's rows, in order. This is quicker, and loses no digits
// when there is little noise.
FittedTerm FitExactly(const Problem& problem, const Term& term, const Tuning& tuning) {
  const Sample& sample = problem.sample;
  const Matrix features = term.Features(sample.x.transpose());
  const auto plain = features.topRows(term.plain_features());
  const Matrix weighted = PlainVariances(term, tuning).asDiagonal() * plain;
  Matrix prior = features.bottomRows(term.centres());
  AddProduct(prior, plain.transpose(), weighted);
  const auto solve = [&](double penalty) {
    Matrix covariance = prior;
    covariance.diagonal() += penalty * sample.weights.cwiseInverse();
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
  std::vector<int> steps;
  FittedTerm fitted = PenaltySearch(problem, solve).Choose(term, steps);
  fitted.term.weights.resize(term.features(), problem.targets.cols());
  fitted.term.weights << Multiply(weighted, fitted.white_weights), fitted.white_weights;
  fitted.centre_rows = Range(sample.count());
  return fitted;
}

}  // namespace

Vector PlainVariances(const Term& term, const Tuning& tuning) {
  Vector variances = Vector::Constant(term.plain_features(),
                                      tuning.linear / static_cast<double>(tuning.warps.cols()));
  variances(0) = tuning.linear;
  return variances;
}

Cholesky FactorSafely(const Matrix& gram, double ridge) {
  Require<Error>(gram.allFinite(), "A matrix to be factorised is not finite.");
  for (;; ridge = std::max(10 * ridge, 1e-15 * gram.diagonal().maxCoeff() + 1e-300)) {
    Cholesky cholesky(gram, ridge);
    if (cholesky.ok()) return cholesky;
  }
}

FittedTerm FitTerm(const Problem& problem, const Coordinates& coordinates, const Tuning& tuning) {
  const Sample& sample = problem.sample;
  const bool automatic = problem.centres == kAuto;
  const Index usual = sample.count() < 2 * kMostFineCentres ? kMostAutoCentres : kMostFineCentres;
  const Index most = std::min(automatic ? usual : problem.centres, sample.count());
  const auto term_on = [&](const Indices& rows) {
    return Term(coordinates, tuning.warps, tuning.amplitudes,
                WarpColumns(tuning.warps, coordinates.Of(TakeRows(sample.x, rows))));
  };
  if (most == sample.count() && sample.whole)
    return FitExactly(problem, term_on(Range(most)), tuning);

  Random random(problem.seed, 0xce);
  const Indices picked = PickCentres(sample.weights.cwiseProduct(problem.emphasis), most, random);
  // Shuffled, so that the leading centres are a fair sample too.
  Indices rows = random.Permutation(most);
  for (Index& row : rows) row = picked[row];
  const Term largest = term_on(rows);
  std::vector<int> steps;
  const auto fit = [&](Index count) {
    FittedTerm fitted = FitOnCentres(problem, largest.Leading(count), tuning, steps);
    fitted.centre_rows.assign(rows.begin(), rows.begin() + count);
    return fitted;
  };
  if (!automatic || most == sample.count()) return fit(most);

  // One more doubling is tried past a failure, where that is cheap.
  const auto reach = [&](Index enough) {
    return (enough * sample.count() <= kCheapValues ? 4 : 2) * enough;
  };
  FittedTerm best = fit(kFirstCentres);
  for (Index count = 2 * kFirstCentres, enough = kFirstCentres;
       count <= std::min(most, reach(enough)); count *= 2) {
    FittedTerm larger = fit(count);
    const double gain = 1 - problem.Error(larger.held_out) / problem.Error(best.held_out);
    if (gain > kLeastCentreGain) {
      best = std::move(larger);
      enough = count;
    }
    if (count == kMostAutoCentres && !(gain > kFineDetailGain)) break;
  }
  return best;
}

}  // namespace lsgdr::predictor
