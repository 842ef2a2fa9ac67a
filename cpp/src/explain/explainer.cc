// Shapley values by walks from each background row to the row that is explained. A walk changes one
// input at a step, and gives it the change in the score. Each order is also walked in reverse,
// which makes a pair exact for effects of one or two inputs (Mitchell and others, 2022).
#include <algorithm>
#include <cmath>
#include <utility>

#include "data/table.h"
#include "explain/players.h"
#include "explain/scores.h"
#include "familiarity/background.h"
#include "lsgdr/explain.h"
#include "model/projection.h"
#include "runtime/random.h"
#include "runtime/require.h"

namespace lsgdr {
namespace explain {

// The inputs that change at each step.
using Steps = std::vector<Indices>;

struct Order {
  Index start;  // A row of the background.
  double weight;
  Steps steps;
};

namespace {

// With more inputs than both of these, the most important keep steps of their own. The others share
// a few steps, whose changes are split by the gradient.
constexpr Index kOwnSteps = 24;
constexpr Index kSharedSteps = 8;
// A short background is walked from again, up to this many orders or this many features in all.
constexpr Index kOrders = 32;
constexpr Index kOrderedFeatures = Index{1} << 14;
// So is any background while its walks come to no more than this many steps.
constexpr Index kCheapSteps = 1000;
constexpr Index kStepsAtOnce = 48;

// The inputs that have features, the most important first.
Indices Ranked(const Model& model, const std::vector<Indices>& features) {
  const Matrix& of_features = model.archive().Array("importances", model.features(), 1);
  Indices ranked;
  Vector importances(features.size());
  for (Index input = 0; input < importances.size(); ++input) {
    importances(input) = TakeRows(of_features, features[input]).sum();
    if (!features[input].empty()) ranked.push_back(input);
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](Index a, Index b) { return importances(a) > importances(b); });
  return ranked;
}

Steps DrawSteps(const Indices& ranked, bool may_share, Random& random) {
  const auto count = static_cast<Index>(ranked.size());
  const bool shares = may_share && count > kOwnSteps + kSharedSteps;
  const Index own = shares ? kOwnSteps : count;
  const Indices places = random.Permutation(shares ? kOwnSteps + kSharedSteps : count);
  Steps steps(places.size());
  for (Index i = 0; i < own; ++i) steps[places[i]] = {ranked[i]};
  const Indices others = random.Permutation(count - own);
  for (Index i = 0; i < count - own; ++i)
    steps[places[own + i % kSharedSteps]].push_back(ranked[own + others[i]]);
  return steps;
}

}  // namespace
}  // namespace explain

struct Explainer::Parts {
  Parts(const Model& model, ConstMatrixView inputs)
      : features(explain::FeaturesOfInputs(model, inputs)),
        scores(explain::Scores::Of(model)),
        background(model.archive()
                       .Array(familiarity::kBackgroundRows, Archive::kAny, model.features())
                       .transpose()) {
    using namespace explain;
    const Index count = background.cols();
    const Vector weights = model.archive().Array(familiarity::kBackgroundWeights, count, 1);
    Require<FormatError>(std::abs(weights.sum() - 1) < 1e-9 && weights.minCoeff() >= 0,
                         "The weights of the model's background must be shares of 1.");
    starts = scores->Values(background);
    expected = Multiply(starts.transpose(), weights);
    Require<FormatError>(expected.allFinite(), "The model overflows on its own background.");
    const Index rounds =
        std::max<Index>(std::max(std::min(kOrders, kOrderedFeatures / model.features()),
                                 kCheapSteps / model.features()) /
                            count,
                        1);
    const Indices ranked = Ranked(model, features);
    Random random(0);
    for (Index o = 0; o < rounds * count; ++o) {
      Order order{o % count, weights(o % count) / static_cast<double>(2 * rounds),
                  DrawSteps(ranked, scores->has_gradients(), random)};
      orders.push_back(order);
      std::reverse(order.steps.begin(), order.steps.end());
      orders.push_back(std::move(order));
    }
  }

  // Gives the inputs of a shared step their part of its `change`. What the gradient leaves over
  // goes by the sizes of their parts.
  void Split(const Indices& step, const Vector& moves, double change, Output sums) const {
    Vector parts = Vector::Zero(static_cast<Index>(step.size()));
    for (Index i = 0; i < parts.size(); ++i) {
      for (const Index j : features[step[i]]) parts(i) += moves(j);
    }
    const Vector sizes = parts.cwiseAbs().array() + 1e-300;
    parts += (change - parts.sum()) * (sizes / sizes.sum());
    for (Index i = 0; i < parts.size(); ++i) sums(step[i], 0) += parts(i);
  }

  // Adds a walk's changes to `sums`, which has a row for each input. `end` is the row's score.
  void Walk(const explain::Order& order, const Vector& row, const Matrix& end, Matrix& sums) const {
    const Vector way = order.weight * (row - background.col(order.start));
    Vector point = background.col(order.start);
    Matrix last = starts.row(order.start);
    std::vector<const Indices*> steps;
    for (const Indices& step : order.steps) {
      const auto moves = [&](Index input) {
        return std::any_of(features[input].begin(), features[input].end(),
                           [&](Index j) { return row(j) != point(j); });
      };
      if (std::any_of(step.begin(), step.end(), moves)) steps.push_back(&step);
    }
    const auto total = static_cast<Index>(steps.size());
    for (Index first = 0; first < total; first += explain::kStepsAtOnce) {
      const Index count = std::min(explain::kStepsAtOnce, total - first);
      Matrix points(row.size(), count);
      Matrix middles(row.size(), explain::kSharedSteps);
      Index shared = 0;
      for (Index s = 0; s < count; ++s) {
        const Indices& step = *steps[first + s];
        if (step.size() > 1) middles.col(shared) = point / 2;
        for (const Index input : step) {
          for (const Index j : features[input]) point(j) = row(j);
        }
        if (step.size() > 1) middles.col(shared++) += point / 2;
        points.col(s) = point;
      }
      const Matrix values =
          scores->Values(points.leftCols(first + count == total ? count - 1 : count));
      const std::vector<Matrix> gradients =
          shared > 0 ? scores->Gradients(middles.leftCols(shared)) : std::vector<Matrix>();
      shared = 0;
      for (Index s = 0; s < count; ++s) {
        const Indices& step = *steps[first + s];
        for (Index c = 0; c < sums.cols(); ++c) {
          const double value = s < values.rows() ? values(s, c) : end(0, c);
          const double change = order.weight * (value - std::exchange(last(0, c), value));
          if (step.size() > 1) {
            Split(step, gradients[c].col(shared).cwiseProduct(way), change, sums.col(c));
          } else {
            sums(step[0], c) += change;
          }
        }
        if (step.size() > 1) ++shared;
      }
    }
  }

  std::vector<Indices> features;  // Of each input.
  std::unique_ptr<const explain::Scores> scores;
  Matrix background;  // A column each.
  Matrix starts;      // Their scores.
  Vector expected;
  std::vector<explain::Order> orders;
};

bool Explainer::Suits(const Model& model) { return model.Has(familiarity::kBackgroundRows); }

Explainer::Explainer(const Model& model, ConstMatrixView inputs) {
  explain::RequireKept(model, Suits(model), "explain predictions");
  parts_ = std::make_shared<const Parts>(model, inputs);
}

Index Explainer::inputs() const { return static_cast<Index>(parts_->features.size()); }

Index Explainer::outputs() const { return parts_->expected.size(); }

ConstMatrixView Explainer::expected_values() const { return ViewOf(parts_->expected); }

void Explainer::Explain(const Table& x, MatrixView out) const {
  RequireShapes(x, parts_->background.rows(), out, outputs() * inputs());
  for (Index row = 0; row < x.rows(); ++row) ExplainRow(x, row, out.Rows(row, 1));
}

void Explainer::ExplainRow(const Table& x, Index row, MatrixView out) const {
  const Index features = parts_->background.rows();
  Require(row >= 0 && row < x.rows() && x.cols() == features, "X is ", x.rows(), " x ", x.cols(),
          ", but must have a row ", row, " and ", features, " columns.");
  Require(out.rows == 1 && out.cols == outputs() * inputs(), "out is ", out.rows, " x ", out.cols,
          ", but must be 1 x ", outputs() * inputs(), ".");
  RequireFiniteRow(x, row, "X", row);
  Matrix cells;
  Gather(x, {row}, Range(features), cells);
  const Vector point = cells.transpose();
  const Matrix end = parts_->scores->Values(point);
  Matrix sums = Matrix::Zero(inputs(), outputs());
  for (const explain::Order& order : parts_->orders) parts_->Walk(order, point, end, sums);
  Require(sums.allFinite(), "Row ", row, " of X is so large that its prediction overflows.");
  for (Index at = 0; at < sums.size(); ++at) out(0, at) = sums(at);
}

}  // namespace lsgdr
