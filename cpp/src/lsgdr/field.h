// A gradient estimate: for each input j, a sum of Gaussian kernels with its own width.
#pragma once

#include <utility>
#include <vector>

#include "archive/archive.h"
#include "linalg/dense.h"

namespace lsgdr {

// psi_l(y, x) = exp(-|x - c_l|^2 / 2 sigma^2) times a kernel between y and y_l.
struct KernelBasis {
  Matrix centres;
  Matrix y_centres;    // No columns for the gradient of log p(x).
  double sigma_y = 0;  // 0 for class codes, whose kernel is 1 if they are equal.

  bool conditional() const { return y_centres.cols() > 0; }
  // Between the rows of two sets of targets.
  Matrix TargetKernel(const Operand& a, const Operand& b) const;

  void Write(Archive& archive) const;
  static KernelBasis Read(const Archive& archive, Index inputs, Index targets);
};

// The Gaussian kernel of one matrix of squared distances at one width after another.
class NarrowingKernel {
 public:
  explicit NarrowingKernel(Matrix distances) : distances_(std::move(distances)) {}

  // Valid until the next call. It is fastest when widths fall in steps of sqrt(2).
  const Matrix& At(double sigma);

 private:
  Matrix distances_;
  Matrix kernel_;
  double sigma_ = 0;
  int squarings_ = 0;
};

// The inputs that share a width, and so one kernel matrix.
struct WidthGroup {
  double sigma;
  Indices inputs;
};

// In decreasing order of width.
std::vector<WidthGroup> GroupByWidth(const Vector& sigmas);

class GradientField {
 public:
  // `theta` has a column for each input.
  GradientField(KernelBasis basis, Vector sigmas, Matrix theta);
  // Throws FormatError unless the archive holds a field of this shape.
  GradientField(const Archive& archive, Index inputs, Index targets);

  // g_j at each row, in standardised units, and on request its derivative along input j.
  Matrix Values(const Operand& x, const Operand& y, Matrix* derivatives = nullptr) const;

  Archive ToArchive() const;

 private:
  KernelBasis basis_;
  Vector sigmas_;
  Matrix theta_;
  std::vector<WidthGroup> groups_;
};

}  // namespace lsgdr
