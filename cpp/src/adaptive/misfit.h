// Real tables are seldom exact functions of a few directions. What a fit leaves of y is then still
// a function of x, so rows that are close in x have similar residuals and repeat each other. A
// likelihood that counts them all in full has many sharp optima, each bent to a few clumps of rows.
#pragma once

#include "adaptive/polish.h"

namespace lsgdr::adaptive {

struct Misfit {
  // The design effect of that: 1 plus the summed correlations of a row's residual with those of the
  // rows near it. Exactly 1 unless they are far beyond chance.
  double effect = 1;
  bool suspected = true;  // False if there is not even a hint of it.
};
Misfit MeasureMisfit(const Problem& problem, const Candidate& candidate);
// Of these standardised residuals, among rows that are near in these columns.
Misfit MeasureMisfit(const Problem& problem, const Indices& columns, const Array& scores);

// Whether y is one column of numbers, and the shape of its standardised residuals does not change
// along z. Laws of any shape then have nothing to gain over the candidate's.
bool ResidualsKeepTheirShape(const Problem& problem, const Candidate& candidate);

}  // namespace lsgdr::adaptive
