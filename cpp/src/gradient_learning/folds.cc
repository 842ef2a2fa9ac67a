#include "gradient_learning/folds.h"

#include <utility>

#include "gradient_learning/solver.h"
#include "selection/folds.h"

namespace lsgdr::gradient_learning {
namespace {

// Further folds add little but time once this many rows have been held out, or the smaller number
// if the folds so far take this many multiplications in a pass.
constexpr Index kEnoughHeldRows = 1500;
constexpr Index kLeastHeldRows = 150;
constexpr double kAffordableWork = 4e7;
// The closeness of a row's partners in all, where its own is 1.
constexpr double kCrowd = 5;

}  // namespace

Folds::Folds(const Problem& problem, Index count, Index centres, Random& random, Context& context)
    : context_(context) {
  const Index groups = (problem.rows() + kGroupRows - 1) / kGroupRows;
  const Problem group = problem.Take(MakeFolds(problem.rows(), groups, random).front());
  points_ = group.points;
  const double fold_work = static_cast<double>(group.rows() * (points_.rows() + 4) * centres) *
                           static_cast<double>(group.responses.size());
  for (const Indices& held_rows : MakeFolds(group.rows(), std::min(count, group.rows()), random)) {
    const bool costly = static_cast<double>(folds_.size()) * fold_work > kAffordableWork;
    if (held_rows_ >= (costly ? kLeastHeldRows : kEnoughHeldRows)) break;
    held_rows_ += static_cast<Index>(held_rows.size());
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
  score_each_pair_ = false;
  for (Fold& fold : folds_) {
    fold.design = std::make_unique<Design>(fold.features, fold.training.weights);
    fold.held_pairs.reset();
    fold.unknowns.assign(fold.training.responses.size(), fold.design->ZeroUnknown());
  }
}

void Folds::ScoreExpansions(Index neighbours, double bandwidth) {
  const bool paired = folds_.front().held_pairs != nullptr;
  context_.ParallelFor(static_cast<Index>(folds_.size()), [&](Index index) {
    Fold& fold = folds_[index];
    const Matrix& z = fold.training.points;
    Pairs pairs = paired ? std::move(fold.design->pairs) : Pairs::Among(z, neighbours, context_);
    fold.design = std::make_unique<Design>(z, fold.features, fold.training.weights,
                                           std::move(pairs), bandwidth);
    if (!paired) fold.held_pairs = std::make_unique<Pairs>(Pairs::Between(fold.held.points, z));
    fold.WeighHeldPairs(bandwidth);
    fold.unknowns.assign(fold.training.responses.size(), fold.design->ZeroUnknown());
  });
  // In the mean of predictions from all sides, the gradient's terms would cancel.
  if (!paired) score_each_pair_ = IsCrowded(bandwidth);
}

bool Folds::IsCrowded(double bandwidth) const {
  const Vector totals = folds_.front().design->pairs.Closeness(bandwidth).colwise().sum();
  return Median({totals.begin(), totals.end()}) >= kCrowd;
}

void Folds::Fold::WeighHeldPairs(double bandwidth) {
  // Measuring from the nearest row keeps the weights from underflowing.
  const Matrix& distances = held_pairs->squared_distances();
  held_pair_weights = distances.rowwise() - distances.colwise().minCoeff().eval();
  ExpInPlace(held_pair_weights, -0.5 / (bandwidth * bandwidth));
  for (auto weights : held_pair_weights.colwise()) {
    weights.array() *= training.weights.array();
    weights /= weights.sum();
  }
}

double Folds::Fold::MeanPredictionLoss(Index output) const {
  Matrix predictions;
  if (held_pairs) {
    Matrix expansions;
    Matrix means;
    Expand(*design, unknowns[output], 0, design->rows(), expansions);
    held_pairs->Sums(0, held_pair_weights, expansions, means);
    predictions = means.cwiseProduct(WithOnes(held.points)).colwise().sum();
  } else {
    predictions = Multiply(unknowns[output], held_features);
  }
  const Response& response = held.responses[output];
  Vector curvature(held.rows());
  return ApplyLoss(response, held.rows(), response.y.data(), held.weights.data(),
                   predictions.data(), curvature.data());
}

double Folds::Fold::PairLoss(Index output) const {
  const Response& response = held.responses[output];
  Matrix expansions;
  Expand(*design, unknowns[output], 0, design->rows(), expansions);
  Matrix predictions = Multiply(expansions.transpose(), WithOnes(held.points));
  Vector y(design->rows());
  Vector curvature(design->rows());
  double loss = 0;
  for (Index i = 0; i < held.rows(); ++i) {
    y.setConstant(response.y(i));
    loss += held.weights(i) * ApplyLoss(response, y.size(), y.data(), &held_pair_weights(0, i),
                                        &predictions(0, i), curvature.data());
  }
  return loss;
}

double Folds::Loss(double lambda_f, double lambda_gradient) {
  const auto outputs = static_cast<Index>(folds_.front().unknowns.size());
  // Among close partners the gradient is only a small part of the objective.
  const double tolerance = score_each_pair_ ? 1e-3 : 1e-2;
  Vector losses(outputs * static_cast<Index>(folds_.size()));
  context_.ParallelFor(losses.size(), [&](Index task) {
    Fold& fold = folds_[task / outputs];
    const Index output = task % outputs;
    const Objective objective(*fold.design, fold.training.responses[output], lambda_f,
                              lambda_gradient, context_);
    fold.unknowns[output] = Minimise(objective, fold.unknowns[output], tolerance).unknown;
    losses(task) = score_each_pair_ ? fold.PairLoss(output) : fold.MeanPredictionLoss(output);
  });
  double weight = 0;
  for (const Fold& fold : folds_) weight += fold.held.weights.sum();
  return losses.sum() / (weight * static_cast<double>(outputs));
}

}  // namespace lsgdr::gradient_learning
