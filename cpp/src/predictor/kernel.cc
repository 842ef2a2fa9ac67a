#include "predictor/kernel.h"

#include "kernels/kernels.h"
#include "linalg/shared.h"

namespace lsgdr::predictor {
namespace {

kernels::PointPairs PairsOf(const Eigen::Ref<const Matrix>& a, ConstMatrixView b,
                            const Vector& widths) {
  return {a.rows(),     b.cols,          a.cols(),
          a.data(),     a.outerStride(), {b.data, b.row_stride, b.col_stride},
          widths.data()};
}

}  // namespace

void AxialDistancesInto(Output out, const Eigen::Ref<const Matrix>& a, ConstMatrixView b,
                        const Vector& widths) {
  kernels::Active().axial_distances(PairsOf(a, b, widths), out.data(), out.outerStride());
}

Matrix AxialSums(const Matrix& points, const Matrix& factors, const Vector& widths) {
  Matrix sums(points.rows(), points.cols());
  kernels::Active().axial_sums(PairsOf(points, ViewOf(points.transpose()), widths), factors.data(),
                               sums.data());
  return sums;
}

void ToKernel(Output squared, const Amplitudes& amplitudes, int order, const double* weights) {
  const Amplitudes& a = amplitudes;
  const double third = a(2) / 3;
  // Of 1 / r, 1, r and r^2, beside exp(-r).
  Eigen::Vector4d factors(0, a.head(kGaussian).sum(), a(1) + a(2), third);
  if (order == 1) factors << -a(0), -a(1) - third, -third, 0;
  if (order == 2) factors << 0, third, 0, 0;
  if (order == 3) factors << -third, 0, 0, 0;
  double bell = a(kGaussian);
  for (int step = 0; step < order; ++step) bell *= 2 * kGaussianRate;
  ShareRanges(squared.cols(), 1, squared.size() * kLightEffort, [&](Index first, Index count) {
    kernels::Active().radial({squared.rows(), count, squared.data() + first * squared.outerStride(),
                              squared.outerStride(), weights, kSoftening, factors(0), factors(1),
                              factors(2), factors(3), bell, kGaussianRate});
  });
}

}  // namespace lsgdr::predictor
