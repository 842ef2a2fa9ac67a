// Tests of the inputs and errors of their curves, given the link.
#pragma once

#include "curves/index_model.h"

namespace lsgdr::curves {

struct CurveErrors {
  Vector p_values;  // For each column: that its input adds nothing to the others.
  Matrix slopes;    // The standard errors of IndexMap's, were the curves straight.
  Matrix knots;     // Those of each whole curve, with the rows of IndexMap::bends.
};

// For the indices z times `mixing`, along which the rows' information is about diagonal.
CurveErrors AssessCurves(const IndexModel& model, const Matrix& mixing);

}  // namespace lsgdr::curves
