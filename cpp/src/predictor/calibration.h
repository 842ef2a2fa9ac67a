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

// By maximum likelihood, from held-out scores for the checked rows.
Matrix FitCalibration(const Problem& problem, const Matrix& scores);

// In place, allocating nothing.
void Calibrate(const Matrix& calibration, MatrixView scores);

}  // namespace lsgdr::predictor
