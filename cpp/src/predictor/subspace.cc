#include "predictor/subspace.h"

#include <algorithm>
#include <cmath>

#include "runtime/random.h"
#include "statistics/weighted.h"

namespace lsgdr::predictor {
namespace {

constexpr Index kResamples = 200;
// Resampling works in the span of this many eigenvectors, and bounds the spans of the first few.
constexpr Index kResampledAxes = 50;
constexpr Index kBoundedSpans = 12;
// Eigenvalues below this share of their sum are all alike in the search for a gap.
constexpr double kNegligibleShare = 1e-3;

double Percentile(Vector values, double share) {
  std::sort(values.begin(), values.end());
  return values(std::lround(share * static_cast<double>(values.size() - 1)));
}

Index LargestGap(const Vector& values, double missed) {
  if (!(values(0) > 0)) return 0;
  Vector next = Vector::Constant(values.size(), kNegligibleShare * values.sum() + missed / 4);
  next.head(values.size() - 1) += values.tail(values.size() - 1);
  Index last = 0;
  values.cwiseQuotient(next).maxCoeff(&last);
  return last + 1;
}

// Between the first `count` axes and as many of the spectrum's vectors.
double LargestSine(const Spectrum& spectrum, Index count) {
  if (!(spectrum.values(count - 1) > 1e-14 * spectrum.values(0))) return 1;
  const double cosine_squared =
      Spectrum(Gram(spectrum.vectors.topLeftCorner(count, count))).values(count - 1);
  return std::sqrt(std::clamp(1 - cosine_squared, 0.0, 1.0));
}

}  // namespace

Subspace FindSubspace(const GradientFields& fields, const Vector& weights, std::uint64_t seed,
                      Context& context) {
  const Index rows = weights.size();
  const Index inputs = fields.best.cols();
  Subspace found{Spectrum(MeanSquare(fields.best, weights)), 0, Matrix::Zero(inputs, 2),
                 Vector::Ones(inputs)};
  Vector& values = found.spectrum.values;
  values = values.cwiseMax(0);
  found.dimension = LargestGap(values, fields.missed);

  const Index axes = std::min(inputs, kResampledAxes);
  const Index spans = std::min(axes, kBoundedSpans);
  std::vector<Matrix> rotated =
      fields.halves.empty() ? std::vector<Matrix>{fields.best} : fields.halves;
  for (Matrix& field : rotated) field = Multiply(field, found.spectrum.vectors.leftCols(axes));
  Matrix draws(kResamples, axes);
  Matrix sines(kResamples, spans);
  context.ParallelFor(kResamples, [&](Index draw) {
    Random random(seed, 0xb007 + draw);
    Vector counts = Vector::Zero(rows);
    for (Index i = 0; i < rows; ++i) ++counts(random.Below(rows));
    const Spectrum spectrum(
        MeanSquare(rotated[draw % rotated.size()], counts.cwiseProduct(weights)));
    draws.row(draw) = spectrum.values.cwiseMax(0);
    for (Index j = 0; j < spans; ++j) sines(draw, j) = LargestSine(spectrum, j + 1);
  });
  // Squared gradients are skewed, so resampling few runs understates their spread, and that of the
  // angles twice as much.
  const double caution = 1 + 15 / static_cast<double>(rows);
  for (Index j = 0; j < axes; ++j) {
    const double low = std::min(Percentile(draws.col(j), 0.025), values(j));
    const double high = std::max(Percentile(draws.col(j), 0.975), values(j));
    // The estimate may be as far below the truth as the resamples are below the estimate.
    const double reflected = values(j) * std::min(values(j) / (low + 1e-300), 10.0);
    found.intervals.row(j) << std::max(values(j) - caution * (values(j) - low), 0.0),
        values(j) + caution * (std::max(high, reflected) - values(j)) + fields.missed;
    if (j < spans && values(j) > fields.missed / 2)
      found.errors(j) = std::min((2 * caution - 1) * Percentile(sines.col(j), 0.95), 1.0);
  }
  found.intervals.col(1).tail(inputs - axes).setConstant(found.intervals(axes - 1, 1));
  found.errors(inputs - 1) = 0;
  return found;
}

}  // namespace lsgdr::predictor
