#include "lsgdr/field.h"

#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "runtime/require.h"

namespace lsgdr {

Matrix KernelBasis::TargetKernel(const Operand& a, const Operand& b) const {
  if (sigma_y > 0) return GaussianKernel(a, b, sigma_y);
  return Matrix::NullaryExpr(a.rows, b.rows,
                             [&](Index i, Index j) { return a(i) == b(j) ? 1.0 : 0.0; });
}

void KernelBasis::Write(Archive& archive) const {
  archive.Set("centres", centres);
  archive.Set("y_centres", y_centres);
  archive.SetNumber("sigma_y", sigma_y);
}

KernelBasis KernelBasis::Read(const Archive& archive, Index inputs, Index targets) {
  const Matrix& centres = archive.Array("centres", Archive::kAny, inputs);
  Require<FormatError>(centres.size() > 0, "The model has no centres.");
  return {centres, archive.Array("y_centres", centres.rows(), targets), archive.Number("sigma_y")};
}

// Narrowing the width by a factor of sqrt(2) squares the kernel, which is cheaper than exp.
const Matrix& NarrowingKernel::At(double sigma) {
  constexpr int kMostSquarings = 12;  // Each doubles the rounding error.
  const double power = std::pow(sigma_ / sigma, 2);
  const auto is_power = [&](double wanted) { return std::abs(power / wanted - 1) < 2e-15; };
  const int steps = is_power(2) ? 1 : is_power(4) ? 2 : 0;
  sigma_ = sigma;
  squarings_ += steps;
  if (steps > 0 && squarings_ <= kMostSquarings) {
    for (int step = 0; step < steps; ++step) KernelProductInto(kernel_, kernel_, kernel_);
  } else {
    squarings_ = 0;
    kernel_.resizeLike(distances_);
    ExpInto(kernel_, distances_, -0.5 / (sigma * sigma));
  }
  return kernel_;
}

std::vector<WidthGroup> GroupByWidth(const Vector& sigmas) {
  std::map<double, Indices, std::greater<>> inputs;
  for (Index j = 0; j < sigmas.size(); ++j) inputs[sigmas(j)].push_back(j);
  std::vector<WidthGroup> groups;
  groups.reserve(inputs.size());
  for (auto& [sigma, members] : inputs) groups.push_back({sigma, std::move(members)});
  return groups;
}

GradientField::GradientField(KernelBasis basis, Vector sigmas, Matrix theta)
    : basis_(std::move(basis)),
      sigmas_(std::move(sigmas)),
      theta_(std::move(theta)),
      groups_(GroupByWidth(sigmas_)) {}

GradientField::GradientField(const Archive& archive, Index inputs, Index targets)
    : GradientField(KernelBasis::Read(archive, inputs, targets), archive.Array("sigmas", inputs, 1),
                    archive.Array("theta", archive.Array("centres").rows(), inputs)) {
  Require<FormatError>((sigmas_.array() > 0).all(), "The model's kernel widths must be positive.");
}

Matrix GradientField::Values(const Operand& x, const Operand& y, Matrix* derivatives) const {
  NarrowingKernel x_kernel(SquaredDistances(x, basis_.centres));
  const Matrix y_kernel =
      basis_.conditional() ? basis_.TargetKernel(y, basis_.y_centres) : Matrix();
  Matrix product;
  Matrix values(x.rows, x.cols);
  if (derivatives) *derivatives = ToEigen(x);
  for (const auto& [sigma, inputs] : groups_) {
    const double precision = 1 / (sigma * sigma);
    const Matrix& kernel = x_kernel.At(sigma);
    if (basis_.conditional()) KernelProductInto(product, kernel, y_kernel);
    const Matrix& psi = basis_.conditional() ? product : kernel;
    const Matrix theta = TakeColumns(theta_, inputs);
    const Matrix sums = Multiply(psi, theta);
    for (Index i = 0; i < sums.cols(); ++i) values.col(inputs[i]) = sums.col(i);
    if (!derivatives) continue;
    const Matrix pulls = Multiply(psi, theta.cwiseProduct(TakeColumns(basis_.centres, inputs)));
    for (Index i = 0; i < sums.cols(); ++i) {
      auto column = derivatives->col(inputs[i]);
      column = precision * (pulls.col(i) - column.cwiseProduct(sums.col(i)));
    }
  }
  return values;
}

Archive GradientField::ToArchive() const {
  Archive archive;
  basis_.Write(archive);
  archive.Set("sigmas", sigmas_);
  archive.Set("theta", theta_);
  return archive;
}

}  // namespace lsgdr
