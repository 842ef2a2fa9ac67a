#include "statistics/gamma.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lsgdr {
namespace {

// Enough for shapes of 10^9. The sums need about the root of the shape.
constexpr int kMostGammaTerms = 200000;
constexpr double kGammaPrecision = 1e-14;

// first + a(1) / (b(1) + a(2) / (b(2) + ...)) by Lentz's method, where part(n) gives a(n) and b(n).
template <typename Part>
double ContinuedFraction(double first, const Part& part) {
  const auto nonzero = [](double value) { return std::abs(value) < 1e-300 ? 1e-300 : value; };
  double value = nonzero(first);
  double upper = value;
  double lower = 0;
  for (int n = 1; n < kMostGammaTerms; ++n) {
    const auto [a, b] = part(n);
    upper = nonzero(b + a / upper);
    lower = 1 / nonzero(b + a * lower);
    value *= upper * lower;
    if (!(std::abs(upper * lower - 1) > kGammaPrecision)) break;
  }
  return value;
}

}  // namespace

double LogGamma(double x) {
  int sign = 0;
  return lgamma_r(x, &sign);
}

double GammaBelow(double shape, double x) {
  if (!(x > 0)) return 0;
  const double front = std::exp(shape * std::log(x) - x - LogGamma(shape));
  if (x > shape + 1) {
    return 1 - front / ContinuedFraction(x + 1 - shape, [&](int n) {
                 return std::pair(n * (shape - n), x + 1 - shape + 2 * n);
               });
  }
  double term = 1 / shape;
  double sum = term;
  for (int n = 1; n < kMostGammaTerms && term > kGammaPrecision * sum; ++n)
    sum += term *= x / (shape + n);
  return std::min(front * sum, 1.0);
}

double BetaBelow(double a, double b, double x) {
  if (!(x > 0 && x < 1)) return x >= 1 ? 1 : 0;
  const bool mirrored = x > (a + 1) / (a + b + 2);
  if (mirrored) std::swap(a, b), x = 1 - x;
  const double front =
      std::exp(a * std::log(x) + b * std::log1p(-x) + LogGamma(a + b) - LogGamma(a) - LogGamma(b));
  const double below = front / a / ContinuedFraction(1, [&](int n) {
                         const int m = n / 2;
                         const double top = n % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m);
                         return std::pair(top * x / ((a + n - 1) * (a + n)), 1.0);
                       });
  return mirrored ? 1 - below : below;
}

}  // namespace lsgdr
