#include "lsgdr/sums.h"

#include <algorithm>

namespace lsgdr {
namespace {

// The kernel values of this many rows stay in the second-level cache.
constexpr Index kRowsAtOnce = 128;

}  // namespace

const Pass kBasisSums("lsgdr.basis_sums", Pass::Make<BasisSums>);

Archive PlanBasisSums(const KernelBasis& basis, const Vector& sigmas,
                      const GradientField* density) {
  Archive plan;
  basis.Write(plan);
  plan.Set("sigmas", sigmas);
  if (density) plan.SetPart("density.", density->ToArchive());
  return plan;
}

BasisSums::BasisSums(const Archive& plan)
    : basis_(KernelBasis::Read(plan, Archive::kAny, Archive::kAny)), sigmas_(plan.Array("sigmas")) {
  if (basis_.conditional()) density_.emplace(plan.Part("density."), basis_.centres.cols(), 0);
}

void BasisSums::Add(const Block& block, Archive& sums) {
  const Matrix r =
      density_ ? density_->Values(block.x, block.y) : Matrix::Zero(block.x.rows(), block.x.cols());
  for (Index first = 0; first < block.x.rows(); first += kRowsAtOnce) {
    AddRows(block, first, std::min(kRowsAtOnce, block.x.rows() - first), r, sums);
  }
  sums.Sum("weight", 1)(0) += block.weights.sum();
}

// Since d_j psi_l = (c_lj - x_j) psi_l / sigma^2, every h_j follows from psi' [r - x / sigma^2, 1].
void BasisSums::AddRows(const Block& block, Index first, Index count, const Matrix& r,
                        Archive& sums) {
  const Index centres = basis_.centres.rows();
  const Index inputs = block.x.cols();
  const Index widths = sigmas_.size();
  Matrix& grams = sums.Sum("grams", centres, centres * widths);
  Matrix& moments = sums.Sum("moments", centres, (inputs + 1) * widths);

  const auto x = block.x.middleRows(first, count);
  const Vector roots = block.weights.segment(first, count).cwiseSqrt();
  NarrowingKernel x_kernel(SquaredDistances(basis_.centres, x));
  // What multiplies the kernel in x, at every width. Empty if that is 1.
  Matrix factor;
  if (basis_.conditional())
    factor = basis_.TargetKernel(basis_.y_centres, block.y.middleRows(first, count));
  if ((roots.array() != 1).any()) {
    if (factor.size() == 0) factor.setOnes(centres, count);
    factor.array().rowwise() *= roots.array().transpose();
  }

  sides_.resize(count, inputs + 1);
  sides_.col(inputs) = roots;
  for (Index s = 0; s < widths; ++s) {
    const double precision = 1 / (sigmas_(s) * sigmas_(s));
    const Matrix& kernel = x_kernel.At(sigmas_(s));
    if (factor.size() > 0) KernelProductInto(psi_, kernel, factor);
    const Matrix& psi = factor.size() > 0 ? psi_ : kernel;
    sides_.leftCols(inputs) =
        (r.middleRows(first, count) - precision * x).array().colwise() * roots.array();
    AddLowerGram(grams.middleCols(s * centres, centres), psi);
    AddProduct(moments.middleCols(s * (inputs + 1), inputs + 1), psi, sides_);
  }
}

Operand GramSum(const Archive& sums, Index width) {
  const Matrix& grams = sums.Array("grams");
  return grams.middleCols(width * grams.rows(), grams.rows());
}

Matrix MomentSums(const Archive& sums, const KernelBasis& basis, const Vector& sigmas,
                  Index width) {
  const Index inputs = basis.centres.cols();
  const auto moments = sums.Array("moments").middleCols(width * (inputs + 1), inputs + 1);
  const Vector pull = moments.col(inputs) / (sigmas(width) * sigmas(width));
  return (moments.leftCols(inputs) + pull.asDiagonal() * basis.centres).transpose();
}

}  // namespace lsgdr
