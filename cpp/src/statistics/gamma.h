// The gamma function and law.
#pragma once

namespace lsgdr {

// For positive x. Unlike std::lgamma, it writes to no global.
double LogGamma(double x);
// The chance that a gamma variable of this shape and scale 1 is below x.
double GammaBelow(double shape, double x);
// The chance that a beta variable of these shapes is below x.
double BetaBelow(double a, double b, double x);

}  // namespace lsgdr
