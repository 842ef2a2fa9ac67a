#include "predictor/ridge.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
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
  whitener.diagonal().head(plain).setConstant(
      std::sqrt(tuning.linear / static_cast<double>(tuning.warps.cols())));
  whitener(0, 0) = std::sqrt(tuning.linear);
  whitener.bottomRightCorner(centres, centres) =
      InvertLower(FactorSafely(term.KernelOfCentres(), 1e-10 * tuning.amplitudes.sum()).factor());
  return whitener;
}

class Ridge {
 public:
  Ridge(const Problem& problem, const Term& term, const Matrix& whitener)
      : problem_(problem),
        gram_(Matrix::Zero(term.features(), term.features())),
        moments_(Matrix::Zero(term.features(), problem.targets.cols())),
        checked_(term.features(), problem.checked_targets.rows()) {
    for (Index first = 0; first < problem.sample.count(); first += kRowsPerStrip) {
      AddRows(term, whitener, first, std::min(kRowsPerStrip, problem.sample.count() - first));
    }
  }

  struct Solution {
    double penalty;
    Matrix weights;
    Matrix held_out;
    Matrix losses;  // Of the held-out predictions.
  };

  const Solution& At(int step) {
    auto found = solutions_.find(step);
    if (found == solutions_.end()) found = solutions_.emplace(step, Solve(step)).first;
    return found->second;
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

  Solution Solve(int step) const {
    const Sample& sample = problem_.sample;
    // Uneven weights make the rows worth fewer.
    const double penalty =
        std::pow(kPenaltyStep, step) * static_cast<double>(sample.count()) / sample.effective_rows;
    const Cholesky cholesky = FactorSafely(gram_, penalty);
    const Matrix inverse = InvertLower(cholesky.factor());
    Vector leverages = TakeRows(sample.weights, problem_.checked);
    ForEachRange(problem_.context, leverages.size(), kRowsPerTask, [&](Index first, Index count) {
      leverages.segment(first, count).array() *=
          MultiplyLower(inverse, checked_.middleCols(first, count)).colwise().squaredNorm().array();
    });
    Matrix weights = cholesky.Solve(moments_);
    const Matrix errors =
        (problem_.checked_targets - Multiply(checked_.transpose(), weights)).array().colwise() /
        (1 - leverages.array()).max(1e-12);
    return {penalty, std::move(weights), problem_.checked_targets - errors,
            problem_.target.Losses(errors)};
  }

  const Problem& problem_;
  Matrix gram_;  // Its lower triangle.
  Matrix moments_;
  Matrix checked_;  // The features of the checked rows.
  std::map<int, Solution> solutions_;
};

// `steps` receives the penalty for each column of the losses. If it has them, the search starts
// there.
FittedTerm FitOnCentres(const Problem& problem, Term term, const Tuning& tuning,
                        std::vector<int>& steps) {
  Matrix whitener = PriorWhitener(term, tuning);
  Ridge ridge(problem, term, whitener);
  const Index losses = problem.target.Losses(problem.targets.topRows(1)).cols();
  for (Index loss = 0; loss < losses; ++loss) {
    if (static_cast<Index>(steps.size()) == loss)
      steps.push_back(problem.has_plain_targets() ? 0 : ridge.Scan(loss));
    steps[loss] = ridge.Walk(steps[loss], loss);
  }
  const Index targets = problem.targets.cols();
  Matrix weights(term.features(), targets);
  Vector penalties(targets);
  Matrix held_out(problem.checked_targets.rows(), targets);
  for (Index t = 0; t < targets; ++t) {
    const Ridge::Solution& solution = ridge.At(steps[t % losses]);
    weights.col(t) = solution.weights.col(t);
    penalties(t) = solution.penalty;
    held_out.col(t) = solution.held_out.col(t);
  }
  term.weights = Multiply(whitener.transpose(), weights);
  return {std::move(term), std::move(whitener), weights, penalties, held_out};
}

}  // namespace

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
  const Index most = std::min(automatic ? kMostAutoCentres : problem.centres, sample.count());
  Random random(problem.seed, 0xce);
  const Indices rows = PickCentres(sample.weights.cwiseProduct(problem.emphasis), most, random);
  // Shuffled, so that the leading centres are a fair sample too.
  const Matrix centres =
      TakeRows(WarpColumns(tuning.warps, coordinates.Of(TakeRows(sample.x, rows))),
               random.Permutation(most));
  std::vector<int> steps;
  const auto fit = [&](Index count) {
    const Term term(coordinates, tuning.warps, tuning.amplitudes, centres.topRows(count));
    return FitOnCentres(problem, term, tuning, steps);
  };
  if (!automatic || most == sample.count()) return fit(most);

  const auto error = [&](const FittedTerm& fitted) {
    return (problem.checked_targets - fitted.held_out)
        .rowwise()
        .squaredNorm()
        .dot(problem.checked_shares);
  };
  // One more doubling is tried past a failure, where that is cheap.
  const auto reach = [&](Index enough) {
    return (enough * sample.count() <= kCheapValues ? 4 : 2) * enough;
  };
  FittedTerm best = fit(kFirstCentres);
  for (Index count = 2 * kFirstCentres, enough = kFirstCentres;
       count <= std::min(most, reach(enough)); count *= 2) {
    FittedTerm larger = fit(count);
    if (error(larger) < (1 - kLeastCentreGain) * error(best)) {
      best = std::move(larger);
      enough = count;
    }
  }
  return best;
}

}  // namespace lsgdr::predictor
