#include "predictor/count_distribution.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/require.h"
#include "statistics/gamma.h"
#include "target/counts.h"

namespace lsgdr::predictor {
namespace {

constexpr double kNever = -std::numeric_limits<double>::infinity();
// The log-likelihood that one more parameter must gain: a test at the level of 2%.
constexpr double kDispersionGain = 2;
constexpr int kDispersionSteps = 12;
// Terms of a series this far below the largest, in logarithms, are lost in rounding.
constexpr double kNegligibleTerm = 36;

// Tweedie's law is that of a Poisson number of gamma amounts.
struct Claims {
  explicit Claims(const CountConditional& law)
      : count(law.exposure * std::pow(law.rate, 2 - law.power) /
              (law.dispersion * (2 - law.power))),
        shape((2 - law.power) / (law.power - 1)),
        scale(law.dispersion * (law.power - 1) * std::pow(law.rate, law.power - 1)) {}

  // The logarithm of the sum of exp(term(n)) from n = 1 on, for terms that fall away from near
  // `peak`. Many smooth terms are taken in strides.
  template <typename Term>
  static double LogSum(double peak, double spread, const Term& term) {
    peak = std::clamp(std::round(peak), 1.0, 1e12);
    const double stride = std::max(std::floor(spread * std::sqrt(peak) / 2), 1.0);
    double largest = term(peak);
    double sum = 1;
    for (const double step : {stride, -stride}) {
      for (int taken = 1; taken < 1000 && peak + taken * step >= 1; ++taken) {
        const double next = term(peak + taken * step);
        if (!(next > largest - kNegligibleTerm)) break;
        sum = next > largest ? sum * std::exp(largest - next) + 1 : sum + std::exp(next - largest);
        largest = std::max(largest, next);
      }
    }
    return largest + std::log(stride * sum);
  }

  double LogChanceOf(double n) const { return CountLogChance(n, count, 0); }
  double Spread() const { return 1 / std::sqrt(1 + shape); }

  double count;
  double shape;
  double scale;
};

// By golden sections of its logarithm. Returns the log-likelihood.
template <typename Likelihood>
double Maximise(double& value, const Likelihood& likelihood) {
  constexpr double kGolden = 0.6180339887498949;
  double low = std::log(value) - 4;
  double high = std::log(value) + 4;
  double inner = low + kGolden * (high - low);
  double best = likelihood(std::exp(inner));
  for (int step = 0; step < kDispersionSteps; ++step) {
    const double other = low + high - inner;
    const double tried = likelihood(std::exp(other));
    if (tried > best) {
      (other < inner ? high : low) = inner;
      inner = other, best = tried;
    } else {
      (other < inner ? low : high) = other;
    }
  }
  value = std::exp(inner);
  return best;
}

}  // namespace

double CountConditional::Below(double y) const {
  const double mean = rate * exposure;
  if (power == 0)
    return dispersion > 0 ? BetaBelow(1 / dispersion, y + 1, 1 / (1 + dispersion * mean))
                          : 1 - GammaBelow(y + 1, mean);
  const Claims claims(*this);
  const double peak = claims.count * std::pow(std::min(y / mean, 1.0), 2 - power);
  return std::exp(-claims.count) + std::exp(Claims::LogSum(peak, claims.Spread(), [&](double n) {
           return claims.LogChanceOf(n) +
                  std::log(GammaBelow(n * claims.shape, y / claims.scale) + 1e-300);
         }));
}

double CountConditional::Quantile(double level) const {
  if (exposure == 0 || std::exp(LogDensity(0)) >= level) return 0;
  // Cantelli's bound.
  double high = std::ceil(rate * exposure + Deviation() * std::sqrt(level / (1 - level)));
  double low = 0;
  for (int step = 0; step < 64 && high - low > (power == 0 ? 1 : 1e-9 * high); ++step) {
    const double middle = power == 0 ? std::floor((low + high) / 2) : (low + high) / 2;
    (Below(middle) >= level ? high : low) = middle;
  }
  return high;
}

double CountConditional::Deviation() const {
  const double mean = rate * exposure;
  return std::sqrt(power == 0 ? mean * (1 + dispersion * mean)
                              : exposure * dispersion * std::pow(rate, power));
}

double CountConditional::LogDensity(double y) const {
  if (y < 0 || (exposure == 0 && y > 0)) return kNever;
  if (power == 0)
    return y == std::floor(y) ? CountLogChance(y, rate * exposure, dispersion) : kNever;
  const Claims claims(*this);
  if (y == 0) return -claims.count;
  const double log_size = std::log(y / claims.scale);
  return Claims::LogSum(claims.count * std::pow(y / (rate * exposure), 2 - power), claims.Spread(),
                        [&](double n) {
                          return claims.LogChanceOf(n) + n * claims.shape * log_size -
                                 LogGamma(n * claims.shape);
                        }) -
         y / claims.scale - std::log(y);
}

Archive CountDistribution::Fit(const Problem& problem, const Vector& rates, TargetFamily family) {
  const Rows rows = problem.observed().Take(problem.checked);
  const Vector exposures = rows.extras.at("exposure");
  // The shares of the checked rows hold their exposures, as the weights of their rates.
  Vector weights = problem.checked_shares.cwiseQuotient(RateWeights(exposures));
  weights *= weights.sum() / weights.squaredNorm();
  const auto likelihood = [&](double dispersion, double power) {
    problem.context.Check();
    double total = 0;
    for (Index i = 0; i < rates.size(); ++i)
      total += weights(i) *
               CountConditional{rates(i), exposures(i), dispersion, power}.LogDensity(rows.y(i));
    return total;
  };
  const Vector means = rates.cwiseProduct(exposures);
  double dispersion = 0;
  double power = 0;
  if (family == TargetFamily::kTweedie || !AreCounts(problem.observed().y.col(0))) {
    double best = kNever;
    for (int tenths = 11; tenths < 20; ++tenths) {
      const double tried = tenths / 10.0;
      double own =
          std::max(weights.dot((rows.y.col(0) - means).cwiseAbs2()) /
                       weights.dot((exposures.array() * rates.array().pow(tried)).matrix()),
                   1e-100);
      const double fit = Maximise(own, [&](double value) { return likelihood(value, tried); });
      if (fit > best || power == 0) best = fit, dispersion = own, power = tried;
    }
  } else if (family != TargetFamily::kPoisson) {
    dispersion = FitDispersion(rows.y.col(0), means, weights, 1, kDispersionSteps);
    if (family == TargetFamily::kAuto &&
        likelihood(dispersion, 0) < likelihood(0, 0) + kDispersionGain)
      dispersion = 0;
  }
  Archive archive;
  archive.SetNumber("dispersion", dispersion);
  archive.SetNumber("power", power);
  return archive;
}

CountDistribution::CountDistribution(const Archive& archive)
    : dispersion_(archive.Number("dispersion")), power_(archive.Number("power")) {
  Require<FormatError>(
      power_ == 0 ? dispersion_ >= 0 : dispersion_ > 0 && power_ > 1.01 && power_ < 1.99,
      "The model's dispersion and power must be those of a count or an amount.");
}

CountConditional CountDistribution::At(double rate, double exposure, double variance) const {
  rate = std::max(rate, 1e-100);
  const double more =
      power_ == 0 ? variance / (rate * rate) : exposure * variance / std::pow(rate, power_);
  return {rate, exposure, dispersion_ + more, power_};
}

}  // namespace lsgdr::predictor
