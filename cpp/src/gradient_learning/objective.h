// The objective: the weighted loss of the Taylor predictions over all pairs, plus the penalties.
// Its unknown is a matrix of (1 + dimensions) x features, which maps a row's kernel features to the
// function's value and gradient there.
#pragma once

#include "gradient_learning/pairs.h"

namespace lsgdr::gradient_learning {

// A row of ones, and z below it.
Matrix WithOnes(const Matrix& z);

// All that does not depend on y or on the penalties. `features` must outlive it.
struct Design {
  // For the function and its gradient. `weights` are the rows'.
  Design(const Matrix& z, const Matrix& row_features, const Vector& weights, Pairs row_pairs,
         double bandwidth);
  // For the function alone, fitted to each row's own target. It has no dimensions.
  Design(const Matrix& row_features, const Vector& weights);

  Index rows() const { return points.cols(); }
  Index dimensions() const { return points.rows() - 1; }
  // The multiplications in one pass over the pairs, roughly.
  Index Work() const { return rows() * (dimensions() + 4) * (features.rows() + pairs.width()); }
  Matrix ZeroUnknown() const { return Matrix::Zero(points.rows(), features.rows()); }

  Matrix points;  // WithOnes(z).
  const Matrix& features;
  Pairs pairs;
  Matrix pair_weights;  // They sum to 1.
  double spread = 0;    // The weighted mean of the pairs' squared distances: tau.
  Vector axis_shares;   // Of that mean.
};

// The value and the gradient of each expansion, with the value moved to the origin, so that its
// prediction for a point is an inner product. For the rows from `first` on.
void Expand(const Design& design, const Matrix& unknown, Index first, Index count, Matrix& out);

struct Response {
  Vector y;  // Numbers with mean 0, or -1 and 1.
  bool logistic = false;
  double offset = 0;
};

// Returns the sum of the weighted losses of `predictions`, which leave out the response's offset.
// Half of each loss's first derivative replaces them, and half of its second goes to `curvature`.
double ApplyLoss(const Response& response, Index count, const double* y, const double* weights,
                 double* predictions, double* curvature);

class Objective {
 public:
  // The objective near one value of the unknown. The derivatives are halved.
  struct Point {
    Matrix unknown;
    double value = 0;
    Matrix gradient;
    Matrix curvature;  // Of the loss of each pair.
  };

  Objective(const Design& design, const Response& response, double lambda_f, double lambda_gradient,
            Context& context);

  const Design& design() const { return design_; }
  bool quadratic() const { return !response_.logistic; }
  // One for each row of the unknown.
  const Vector& penalties() const { return penalties_; }

  Point At(Matrix unknown) const;
  Matrix HessianTimes(const Point& point, const Matrix& direction) const;

 private:
  template <typename Change>
  Matrix Sweep(const Matrix& unknown, const Change& change) const;

  const Design& design_;
  const Response& response_;
  Vector penalties_;
  Context& context_;
};

}  // namespace lsgdr::gradient_learning
