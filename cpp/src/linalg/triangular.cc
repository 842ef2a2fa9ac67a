#include "linalg/triangular.h"

#include <algorithm>

#include "linalg/large.h"
#include "linalg/shared.h"

namespace lsgdr {
namespace {

constexpr Index kPanel = 48;

Matrix InvertSmall(const Eigen::Ref<const Matrix>& lower) {
  const Index size = lower.rows();
  Matrix inverse = Matrix::Identity(size, size);
  for (Index c = 0; c < size; ++c) {
    for (Index j = c; j < size; ++j) {
      inverse(j, c) /= lower(j, j);
      inverse.col(c).tail(size - j - 1) -= inverse(j, c) * lower.col(j).tail(size - j - 1);
    }
  }
  return inverse;
}

}  // namespace

Matrix InvertLower(const Matrix& lower) {
  const Index size = lower.rows();
  Matrix inverse = LargeMatrix(size, size);
  inverse.setZero();
  for (Index end = size; end > 0; end -= kPanel) {
    const Index first = std::max<Index>(0, end - kPanel);
    const Index width = end - first;
    const Index rest = size - end;
    const Matrix corner = InvertSmall(lower.block(first, first, width, width));
    inverse.block(first, first, width, width) = corner;
    MultiplyInto(
        inverse.block(end, first, rest, width),
        MultiplyLower(inverse.bottomRightCorner(rest, rest), lower.block(end, first, rest, width)),
        corner, -1);
  }
  return inverse;
}

Matrix MultiplyLower(const Eigen::Ref<const Matrix>& lower, const Eigen::Ref<const Matrix>& b) {
  Matrix out(lower.rows(), b.cols());
  ShareRanges(b.cols(), 8, lower.size() * b.cols() / 2, [&](Index column, Index columns) {
    for (Index first = 0; first < lower.rows(); first += kPanel) {
      const Index end = std::min(first + kPanel, lower.rows());
      MultiplyInto(out.block(first, column, end - first, columns),
                   lower.block(first, 0, end - first, end), b.block(0, column, end, columns));
    }
  });
  return out;
}

Matrix InnerGramOfLower(const Matrix& lower) {
  Matrix out = Matrix::Zero(lower.rows(), lower.rows());
  for (Index first = 0; first < lower.rows(); first += kPanel) {
    const Index end = std::min(first + kPanel, lower.rows());
    const Matrix panel = lower.block(first, 0, end - first, end).transpose();
    AddLowerGram(out.topLeftCorner(end, end), panel);
  }
  Symmetrise(out);
  return out;
}

}  // namespace lsgdr
