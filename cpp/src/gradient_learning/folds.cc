#include "gradient_learning/folds.h"

#include <utility>

#include "gradient_learning/solver.h"
#include "selection/folds.h"

namespace lsgdr::gradient_learning {
namespace {

// Once this many rows have been held out, further folds add little but time.
constexpr Index kEnoughHeldRows = 1500;
constexpr double kTolerance = 1e-3;

}  // namespace

Folds::Folds(const Problem& problem, Index count, Random& random, Context& context)
    : context_(context) {
  const Index groups = (problem.rows() + kGroupRows - 1) / kGroupRows;
  const Problem group = problem.Take(MakeFolds(problem.rows(), groups, random).front());
  points_ = group.points;
  Index held = 0;
  for (const Indices& held_rows : MakeFolds(group.rows(), std::min(count, group.rows()), random)) {
    if (held >= kEnoughHeldRows) break;
    held += static_cast<Index>(held_rows.size());
    const Indices others = OtherRows(group.rows(), held_rows);
    Indices training = random.Permutation(static_cast<Index>(others.size()));
    for (Index& row : training) row = others[row];
    folds_.push_back({training, held_rows, group.Take(training), group.Take(held_rows)});
  }
  training_share_ =
      static_cast<double>(folds_.front().training.rows()) / static_cast<double>(problem.rows());
}

void Folds::UseKernel(const KernelFeatures& kernel) {
  const Matrix features = kernel.At(points_, context_);
  for (Fold& fold : folds_) {
    fold.features = TakeColumns(features, fold.training_rows);
    fold.held_features = TakeColumns(features, fold.held_rows);
  }
}

void Folds::ScoreFunction() {
  for (Fold& fold : folds_) {
    fold.design.emplace(fold.features, fold.training.weights);
    fold.held_pairs.reset();
    fold.unknowns.assign(fold.training.responses.size(), fold.design->ZeroUnknown());
  }
}

void Folds::ScoreExpansions(Index neighbours, double bandwidth) {
  context_.ParallelFor(static_cast<Index>(folds_.size()), [&](Index index) {
    Fold& fold = folds_[index];
    const Matrix& z = fold.training.points;
    Pairs pairs =
        fold.held_pairs ? std::move(fold.design->pairs) : Pairs::Among(z, neighbours, context_);
    fold.design.emplace(z, fold.features, fold.training.weights, std::move(pairs), bandwidth);
    if (!fold.held_pairs) fold.held_pairs = Pairs::Between(fold.held.points, z);
    // Measuring from the nearest row keeps the weights from underflowing.
    const Matrix& distances = fold.held_pairs->squared_distances();
    Matrix closeness = distances.rowwise() - distances.colwise().minCoeff().eval();
    ExpInPlace(closeness, -0.5 / (bandwidth * bandwidth));
    Matrix& weights = fold.held_pair_weights = closeness;
    fold.held_pairs->Take(0, fold.training.weights, weights);
    weights.array() *= closeness.array();
    weights.array().rowwise() /= weights.colwise().sum().eval().array();
    fold.unknowns.assign(fold.training.responses.size(), fold.design->ZeroUnknown());
  });
}

double Folds::PartnerWeightAt(double bandwidth) const {
  return PartnerWeight(folds_.front().design->pairs, bandwidth);
}

Vector Folds::Fold::Predict(const Matrix& unknown) const {
  if (!held_pairs) return Multiply(unknown, held_features).transpose();
  Matrix expansions;
  Matrix means;
  Expand(*design, unknown, 0, design->rows(), expansions);
  held_pairs->Sums(0, held_pair_weights, expansions, means);
  return means.row(0) +
         means.bottomRows(held.points.rows()).cwiseProduct(held.points).colwise().sum();
}

double Folds::Loss(double lambda_f, double lambda_gradient) {
  const auto outputs = static_cast<Index>(folds_.front().unknowns.size());
  Vector losses(outputs * static_cast<Index>(folds_.size()));
  context_.ParallelFor(losses.size(), [&](Index task) {
    Fold& fold = folds_[task / outputs];
    Matrix& unknown = fold.unknowns[task % outputs];
    const Objective objective(*fold.design, fold.training.responses[task % outputs], lambda_f,
                              lambda_gradient, context_);
    unknown = Minimise(objective, std::move(unknown), kTolerance).unknown;
    const Response& held = fold.held.responses[task % outputs];
    Vector predictions = fold.Predict(unknown).array() + held.offset;
    Vector unused(predictions.size());
    losses(task) = ApplyLoss(held.logistic, predictions.size(), held.y.data(),
                             fold.held.weights.data(), predictions.data(), unused.data());
  });
  double weight = 0;
  for (const Fold& fold : folds_) weight += fold.held.weights.sum();
  return losses.sum() / (weight * static_cast<double>(outputs));
}

}  // namespace lsgdr::gradient_learning
