// Gradient learning (Wu, Guinney, Maggioni and Mukherjee 2007): a function and its gradient, fitted
// together so that the Taylor expansion about each row predicts the rows near it.
#pragma once

#include <cstdint>
#include <vector>

#include "lsgdr/data.h"
#include "lsgdr/model.h"

namespace lsgdr {

// kAuto takes the outer product if there are more rows than columns, and else the norm.
enum class Importance : char { kRkhsNorm, kOuterProduct, kAuto };

// Widths are in units of the median distance between rows.
struct GradientLearningOptions {
  Index components = kAuto;
  // The penalties on the function and on its gradient. 0 chooses by cross-validation.
  double lambda_f = 0;
  double lambda_gradient = 0;
  // Of the kernel that both are built from. 0 chooses it along with lambda_f, or takes 1.
  double kernel_width = 0;
  // How far each expansion reaches. 0 chooses it along with lambda_gradient, or takes 0.25.
  double bandwidth = 0;
  // How often to fit again in the metric of the last fit's gradients.
  Index refits = 0;
  // Fit the function once more to the rows alone, which undoes the smoothing by the bandwidth.
  bool debias = true;
  // Measure x and y in standard deviations, and not in their own units.
  bool standardise = false;
  Importance importance = Importance::kAuto;
  // The rows that carry kernels. kAuto takes 500, falling to 200 on long data.
  Index centres = kAuto;
  // The rows that each expansion predicts. kAuto takes all of up to 600 rows, or else 15.
  Index neighbours = kAuto;
  Index folds = 5;
  // The solver stops when the objective is within about tolerance^2 of its least value, relatively.
  double tolerance = 1e-5;
  std::uint64_t seed = 0;
};

// What the last fit used and did.
struct GradientLearningSummary {
  double lambda_f = 0;
  double lambda_gradient = 0;
  double kernel_width = 0;
  double bandwidth = 0;
  Index iterations = 0;  // Of conjugate gradients, for the output that took the most.
  bool converged = true;
};

// Columns of x, counted from 0. Empty means all of them.
using FeatureList = std::vector<Index>;

class LSGDR_EXPORT GradientLearningModel : public Projection {
 public:
  explicit GradientLearningModel(const Model& model);

  // 0 for a model of numbers.
  Index classes() const { return classes_; }
  // The functions learned: one for each column of y, one for two classes (the log-odds of class 1),
  // and otherwise one for each class against the rest.
  Index outputs() const { return offsets_.rows; }
  const GradientLearningSummary& summary() const { return summary_; }

  // Numbers, of x.rows() x outputs(), or one column of class codes.
  void Predict(const Table& x, MatrixView out) const;
  // x.rows() x classes().
  void PredictProbabilities(const Table& x, MatrixView out) const;
  // In the units of x and y: x.rows() x (outputs() * features()), one output after another.
  void Gradient(const Table& x, MatrixView out) const;

  // The gradient outer product is F'F, and F is rank() x features(). The rows of F are its
  // eigenvectors times the roots of their eigenvalues.
  Index rank() const { return roots_.rows; }
  void OuterProductFactor(MatrixView out) const;
  // The next three write a square block, with a row and a column for each listed feature.
  void OuterProduct(const FeatureList& features, MatrixView out) const;
  // Partial correlations between the partial derivatives, with zeros on the diagonal. `ridge` times
  // the largest eigenvalue is added to the outer product before it is inverted.
  void DependenceGraph(const FeatureList& features, double ridge, MatrixView out) const;
  // The covariance of E[x | y] that a Gaussian linear model with this outer product would have.
  // It needs one column of numbers as y.
  void InverseRegressionCovariance(const FeatureList& features, MatrixView out) const;

 private:
  Index classes_;
  ConstMatrixView offsets_;
  ConstMatrixView roots_;
  GradientLearningSummary summary_;
};

// The model is a regressor if y holds numbers, and a classifier if it holds class codes.
LSGDR_EXPORT GradientLearningModel Fit(const Data& data, const GradientLearningOptions& options,
                                       const Execution& execution = {});

}  // namespace lsgdr
