// What the laws of counts and amounts share with a predictor's distribution of them.
#pragma once

#include "learning/law.h"

namespace lsgdr {

// Whether all are whole numbers, and none is negative.
bool AreCounts(const Eigen::Ref<const Vector>& y);

// Of a negative binomial count whose variance is mean + dispersion mean^2. With 0 it is Poisson's.
double CountLogChance(double count, double mean, double dispersion);
// The likeliest dispersion given these means, sought in so many steps from a guess.
double FitDispersion(const Eigen::Ref<const Vector>& counts, const Vector& means,
                     const Vector& weights, double guess, int steps);

inline constexpr const char* kNegativeBinomialLaw = "negative binomial";
inline constexpr const char* kTweedieLaw = "tweedie";
Law::Pointer ReadCountLaw(const Archive& archive);

}  // namespace lsgdr
