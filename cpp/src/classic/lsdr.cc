// LSDR: ascent of the squared-loss mutual information over subspaces, from several starts.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "classic/information.h"
#include "classic/responses.h"
#include "classic/ridge.h"
#include "classic/scorer.h"
#include "linalg/interrupt.h"
#include "lsgdr/classic/kernel.h"
#include "lsgdr/classic/moments.h"
#include "model/ending.h"
#include "runtime/require.h"
#include "selection/folds.h"

namespace lsgdr {
namespace classic {
namespace {

constexpr Index kFolds = 5;
constexpr int kSteps = 25;

struct Summit {
  Matrix directions;
  bool converged;  // Whether the last two steps together turned them by under a tenth of a radian.
};

// Gradient steps on the Grassmannian, of Barzilai and Borwein's length, halved until they gain.
Summit Ascend(const Information& information, Matrix start) {
  if (start.cols() == start.rows()) return {std::move(start), true};
  const auto tangent = [&](const Information::Estimate& at) {
    Matrix gradient = information.Gradient(at);
    AddProduct(gradient, at.directions, Multiply(at.directions.transpose(), gradient), -1);
    return gradient;
  };
  Information::Estimate current = information.At(std::move(start));
  Matrix gradient = tangent(current);
  double length = 0.1;
  double late_moves = 0;
  for (int step = 0; step < kSteps && length > 1e-3 && gradient.norm() > 1e-10; ++step) {
    const Matrix move = length * gradient.normalized();
    Information::Estimate next = information.At(Orthonormalise(current.directions + move));
    if (next.value <= current.value) {
      length /= 3;
      continue;
    }
    current = std::move(next);
    if (step >= kSteps - 2) late_moves += length;
    Matrix change = std::exchange(gradient, tangent(current));
    change -= gradient;
    const double curvature = move.cwiseProduct(change).sum() / (length * length);
    length = std::min(0.3, gradient.norm() / std::max(curvature, 1e-100));
  }
  return {current.directions, late_moves < 0.1};
}

struct Solution {
  Matrix directions;
  RatioModel model;
  bool converged = true;
};

class Search {
 public:
  Search(const Rows& rows, const LsdrOptions& options, Context& context)
      : rows_(rows), options_(options), context_(context) {
    Random random(options.seed);
    centres_ = Thin(rows, options.centres, random);
    for (const Indices& fold : MakeFolds(rows.count(), std::min(kFolds, rows.count()), random)) {
      folds_.push_back(rows.Take(fold));
    }
  }

  const Rows& centres() const { return centres_; }

  // Climbs from each start, and once more from the summit that cross-validation prefers.
  Solution Solve(Index k) const {
    Solution best;
    for (Index start = 0; start < options_.starts; ++start) {
      Solution found = Tuned(Climb(Tuned(Start(start, k))).directions);
      if (start == 0 || found.model.held_out > best.model.held_out + 1e-6) best = std::move(found);
    }
    const Summit summit = Climb(best);
    return {summit.directions, best.model, summit.converged};
  }

 private:
  Solution Tuned(const Matrix& directions) const {
    return {directions, TuneRatio(folds_, centres_, directions, context_)};
  }

  Summit Climb(const Solution& from) const {
    return Ascend(Information(rows_, centres_, from.directions, from.model, context_),
                  from.directions);
  }

  template <typename Options>
  Matrix DirectionsOf(Options options, Index k) const {
    options.components = k;
    options.seed = options_.seed;
    Execution execution = context_.Nested();
    execution.progress = [&](double /*share*/) { context_.Check(); };
    const Data data = rows_.AsData();
    return ToEigen(Fit(data, options, execution).components()).transpose();
  }

  Matrix Start(Index start, Index k) const {
    Matrix directions = Matrix::Zero(rows_.x.cols(), k);
    GkdrOptions rough;
    rough.centres = 200;
    if (start == 0) directions = DirectionsOf(rough, k);
    if (start == 1) directions = DirectionsOf(DrOptions(), k);
    // Sums of rows turn with the inputs, which plain random vectors would not.
    Random random(options_.seed, 4 + start);
    for (auto direction : directions.colwise()) {
      if (!direction.isZero(0)) continue;
      Vector draws(rows_.count());
      for (double& draw : draws) draw = random.Normal();
      direction = Multiply(rows_.x.transpose(), draws);
    }
    return Orthonormalise(std::move(directions));
  }

  const Rows& rows_;
  const LsdrOptions& options_;
  Context& context_;
  Rows centres_;
  std::vector<Rows> folds_;
};

// The information ranks no direction within the span. How much p(y | x) changes along them does.
Spectrum OrderWithinSpan(const Rows& rows, const Rows& centres, const Matrix& responses,
                         const Matrix& directions, Context& context) {
  const Matrix points = Multiply(rows.x, directions);
  const KernelRidge ridge(points, rows.weights, responses, Multiply(centres.x, directions),
                          std::sqrt(2 * static_cast<double>(points.cols())), context);
  Spectrum spectrum(ridge.GradientOuterProduct(1e-3, context));
  spectrum.vectors = Multiply(directions, spectrum.vectors);
  return spectrum;
}

Projection FitLsdr(const Data& source, const LsdrOptions& options, Context& context) {
  const Method method{"lsdr", "LSDR", 500};
  Require(options.starts >= 1 && options.starts <= 1000, "n_starts is ", options.starts,
          ", but must be from 1 to 1000.");
  const WhitenedData data = WhitenedData::Load(method, source, options, options.centres, context);
  RequireRoomForCentres(options.centres, data.tuning.count(), 100);
  const Search search(data.tuning, options, context);
  const Matrix responses = DensityResponses(data.tuning);

  context.Stage(data.thinned() ? 0.4 : 1);
  std::map<Index, Solution> found;
  const auto solve = [&](Index k) { return (found[k] = search.Solve(k)).directions; };
  Archive details;
  Index components = options.components;
  if (components == kAuto) {
    components = SubspaceScorer(data.tuning, responses, options.seed, context)
                     .ChooseDimension(solve, details);
  } else {
    solve(std::min(components, data.whitening.rank()));
  }
  Solution& best = found.at(std::min(components, data.whitening.rank()));
  if (data.thinned()) {
    context.Stage(1);
    const double share = data.tuning.effective() / data.all.effective();
    best.model.lambda = std::max(best.model.lambda * share, 1e-5);
    const Summit summit =
        Ascend(Information(data.all, search.centres(), best.directions, best.model, context),
               best.directions);
    best = {summit.directions, best.model, summit.converged};
  }
  RecordConvergence(details, best.converged);
  details.SetNumber("sigma", best.model.sigma);
  details.SetNumber("sigma_y", data.all.classes > 0 ? 0 : best.model.sigma_y);
  details.SetNumber("lambda", best.model.lambda);
  details.SetNumber("information", best.model.held_out);
  return data.whitening.Finish(
      method, OrderWithinSpan(data.tuning, search.centres(), responses, best.directions, context),
      components, details);
}

}  // namespace
}  // namespace classic

Projection Fit(const Data& data, const LsdrOptions& options, const Execution& execution) {
  Context context(execution);
  const Interruptible interruptible(context);
  return classic::FitLsdr(data, options, context);
}

}  // namespace lsgdr
