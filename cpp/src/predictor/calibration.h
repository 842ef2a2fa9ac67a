// Stacks the terms on the scale of the link function, by held-out likelihood: log odds for classes,
// and the log rate for counts.
#pragma once

#include "predictor/problem.h"

namespace lsgdr::predictor {

// The rows of a calibration, which has a column for each class. A least-squares score becomes
// bias + slope * score + bend * asinh(rate * score). The bend suits scores that are already
// close to probabilities, and the slope suits classes that are well apart.
enum CalibrationPart : char { kBias, kSlope, kBend, kBendRate, kCalibrationParts };

// What is stacked, with a row for each checked row. Empty ones are left out.
struct Signals {
  Matrix scores;  // In the units of the problem's targets.
  // These two are on the link function's scale. Linear discriminants rank a rare class where its
  // scores are all but flat.
  Matrix discriminants = {};
  Matrix curves = {};
};

struct Calibration {
  bool uses_scores() const { return !parts.middleRows(kSlope, 2).isZero(0); }

  Matrix parts;          // For scores in the caller's units.
  double discriminants;  // The factors of those signals.
  double curves;
  Matrix held_out;  // The means, in the units of the targets.
};

// `means` are those of the classes' indicators, or the overall rate, in the caller's units.
Calibration FitCalibration(const Problem& problem, const Signals& signals, const Vector& means);

// These work in place, and allocate nothing.
void ToLogOdds(const Matrix& calibration, MatrixView scores);
void ToProbabilities(MatrixView log_odds);

}  // namespace lsgdr::predictor
