// The law of an error that has been divided by its scale. The density of its asinh is piecewise
// linear on a fixed grid and falls exponentially beyond, so the error's tails are powers.
#pragma once

#include "linalg/dense.h"

namespace lsgdr::predictor {

inline constexpr Index kGridKnots = 241;
inline constexpr double kGridEdge = 4.5;
inline constexpr double kGridStep = 2 * kGridEdge / (kGridKnots - 1);
// A value for each knot. It lives on the stack.
using Grid = Eigen::Matrix<double, kGridKnots, 1>;

// The errors at the knots.
const Grid& GridErrors();
Index NearestKnot(double error);

// Nothing here allocates.
class ErrorLaw {
 public:
  // The density at the knots, which is positive, up to a factor.
  explicit ErrorLaw(const Grid& density);

  // For a level strictly between 0 and 1.
  double Quantile(double level) const;
  double Below(double error) const;
  double LogDensity(double error) const;
  double MeanSquare() const;

 private:
  Grid density_;
  Grid below_;
};

}  // namespace lsgdr::predictor
