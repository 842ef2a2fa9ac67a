// A fitted predictor's means or probabilities, as a function of its standardised inputs.
#pragma once

#include <optional>
#include <vector>

#include "predictor/candidates.h"
#include "predictor/index_term.h"

namespace lsgdr::predictor {

// Observations are columns of x, as in Term.
class Mean {
 public:
  // `part` holds a model's arrays whose names start with "predictor.".
  Mean(const Archive& part, Index inputs, Index classes);

  Index classes() const { return classes_; }
  Index outputs() const { return intercepts_.size(); }
  // Throws FormatError if the term has no share.
  const Term& term(Role role) const;

  // For each column of x, of which there are at most Term::kMostColumns. It allocates nothing.
  Index workspace() const { return workspace_; }
  void Write(ConstMatrixView x, double* workspace, MatrixView out) const;

  // x.cols() x outputs().
  Matrix Values(const Matrix& x) const;
  // With the shape of x. For a class, the other classes' log odds are held still.
  Matrix Gradients(const Operand& x, Index output) const;
  // Likewise for the sum of the terms, before it becomes a probability, a rate or a bounded mean.
  Matrix Links(const Matrix& x) const;
  Matrix LinkGradients(const Matrix& x, Index output) const;

 private:
  // The sum of the terms that were fitted by least squares.
  void WriteScores(ConstMatrixView x, double* workspace, MatrixView out) const;
  void WriteLinks(ConstMatrixView x, double* workspace, MatrixView out) const;
  template <typename Writer>
  Matrix InBatches(const Matrix& x, Writer write) const;

  Index classes_;
  Vector intercepts_;
  Vector least_;  // No mean is below this.
  std::vector<Term> terms_;
  std::vector<Role> roles_;
  Matrix calibration_;  // Empty if the scores are on the scale of the link function.
  std::vector<IndexTerm> curves_;
  std::optional<Term> discriminants_;
  bool exponential_;  // Whether the terms add up to the logarithm of y.
  Index workspace_ = 1;
};

}  // namespace lsgdr::predictor
