// A sum of one curve for each input. A curve is a line, a smooth bend and steps, each of which
// shrinks to nothing by the evidence.
#pragma once

#include <memory>
#include <vector>

#include "learning/inverse_root.h"
#include "smooth/spline.h"
#include "smooth/variances.h"

namespace lsgdr {

// The rows as every such sum sees them. Its coefficients are the constant, a slope for each column,
// and then each spline's shapes but the plain ones.
struct AdditiveDesign {
  // x is standardised, and `inputs` holds the columns of each input.
  AdditiveDesign(const Matrix& x, const Vector& weights, std::vector<Indices> inputs);

  struct Curve {
    Index column;
    Spline spline;
    Index first;  // Of its coefficients.
    Index count() const { return spline.size() - Spline::kPlainShapes; }
  };

  Index columns() const { return lines.cols() - 1; }

  Matrix lines;  // The constant, and x.
  std::vector<Indices> inputs;
  std::vector<Curve> curves;  // By ascending column.
  PriorVariances prior;       // For a sum of variance 1.
};

class AdditiveFunction {
 public:
  // It starts at zero. The design must outlive it.
  explicit AdditiveFunction(const AdditiveDesign& design);

  // Towards the most of scores . change - curvatures . change^2 / 2 less the penalty, by a sweep of
  // backfitting. With `retune`, the penalties first take a step. Returns the change in values().
  Vector Improve(const Vector& curvatures, Vector scores, bool retune);
  // Halves the last change.
  void Retreat();
  // Becomes (itself - shift) factor.
  void Rescale(double shift, double factor);
  void SetSlopes(const Vector& slopes);
  void Add(double factor, const AdditiveFunction& other);

  const Vector& values() const { return values_; }  // At the design's rows.
  const Vector& coefficients() const { return coefficients_; }
  const Vector& variances() const { return prior_.values(); }
  // The degrees of freedom that each coefficient uses.
  const Vector& freedoms() const { return freedoms_; }
  // Minus the log of the prior's density, of these coefficients or of those before the last change.
  double Penalty(bool before = false) const;
  // What a curve adds to its line, at its knots.
  Vector Bend(const AdditiveDesign::Curve& curve) const;

 private:
  // For curvatures that sum to 1.
  struct Grams {
    Vector shares;
    Matrix lines;
    std::vector<Matrix> curves;
  };

  void Measure(const Vector& shares);
  Vector ImproveLines(const Matrix& gram, const Vector& scores);
  Vector ImproveCurve(const AdditiveDesign::Curve& curve, const Matrix& gram, const Vector& scores);

  const AdditiveDesign* design_;
  std::shared_ptr<const Grams> grams_;
  PriorVariances prior_;
  Vector coefficients_;
  Vector freedoms_;
  Vector values_;
  Vector last_step_;    // Of the coefficients,
  Vector last_change_;  // and of the values.
};

}  // namespace lsgdr
