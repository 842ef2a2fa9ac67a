// Turns least-squares scores of the class indicators into probabilities.
#pragma once

#include "predictor/problem.h"

namespace lsgdr::predictor {

// The rows of a calibration, which has a column for each class. The probabilities are the softmax
// of bias + slope * score + bend * asinh(rate * score). The bend suits scores that are already
// close to probabilities, and the slope suits classes that are well apart.
enum CalibrationPart : char { kBias, kSlope, kBend, kBendRate, kCalibrationParts };

// Gives these shares whatever the scores are.
Matrix ConstantCalibration(const Vector& shares);

struct Calibration {
  Matrix parts;
  // The factor of the linear discriminants, which are added to the log odds. They rank a rare class
  // where its scores are all but flat.
  double discriminants;
};

// By maximum likelihood, from held-out values for the checked rows.
Calibration FitCalibration(const Problem& problem, const Matrix& scores,
                           const Matrix& discriminants);

// These work in place, and allocate nothing.
void ToLogOdds(const Matrix& calibration, MatrixView scores);
void ToProbabilities(MatrixView log_odds);

}  // namespace lsgdr::predictor
