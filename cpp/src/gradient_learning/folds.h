// Held-out losses along a path of penalties.
#pragma once

#include <memory>
#include <vector>

#include "gradient_learning/coordinates.h"
#include "gradient_learning/problem.h"
#include "runtime/random.h"

namespace lsgdr::gradient_learning {

// The folds share their coordinates and kernel features, which do not depend on y.
class Folds {
 public:
  // The problem's rows are in the sample's order, so that the folds are stratified. Where they are
  // large or costly, only the first few of the `count` are used.
  Folds(const Problem& problem, Index count, Index centres, Random& random, Context& context);

  // The rows that one fit learns from, as a share of all of the problem's.
  double training_share() const { return training_share_; }
  Index held_rows() const { return held_rows_; }

  void UseKernel(const KernelFeatures& kernel);
  // From now on, fit the function alone, and score its values.
  void ScoreFunction();
  // From now on, fit the gradient too, and score the Taylor predictions from the training rows. A
  // gradient shows in these, where the function's values are nearly blind to it.
  void ScoreExpansions(Index neighbours, double bandwidth);
  // Whether it scores each of these predictions, and not their weighted mean.
  bool scores_each_pair() const { return score_each_pair_; }
  // Whether, after ScoreExpansions, a typical row has several partners within this bandwidth.
  bool IsCrowded(double bandwidth) const;

  // Each fit starts from the last one, so penalties should fall from call to call.
  double Loss(double lambda_f, double lambda_gradient);

 private:
  struct Fold {
    Indices training_rows;
    Indices held_rows;
    Problem training;
    Problem held;
    Matrix features = {};
    Matrix held_features = {};
    std::unique_ptr<Design> design = {};
    std::unique_ptr<Pairs> held_pairs = {};
    Matrix held_pair_weights = {};
    std::vector<Matrix> unknowns = {};

    void WeighHeldPairs(double bandwidth);
    // Of the function's values, or of the weighted mean of the Taylor predictions.
    double MeanPredictionLoss(Index output) const;
    // The weighted mean of the Taylor predictions' own losses.
    double PairLoss(Index output) const;
  };

  Context& context_;
  Matrix points_;
  double training_share_;
  Index held_rows_ = 0;
  bool score_each_pair_ = false;
  std::vector<Fold> folds_;
};

}  // namespace lsgdr::gradient_learning
