// G = sum w psi psi' and h_j = sum w (d_j psi + r_j psi), for several widths at once.
#pragma once

#include <optional>

#include "data/pass.h"
#include "lsgdr/field.h"

namespace lsgdr {

// `density` estimates r, the gradient of log p(x). It is null if the basis is not conditional.
Archive PlanBasisSums(const KernelBasis& basis, const Vector& sigmas, const GradientField* density);

// Adds to the arrays "weight", "grams" and "moments", which the functions below read.
class BasisSums {
 public:
  explicit BasisSums(const Archive& plan);
  void Add(const Block& block, Archive& sums);

 private:
  void AddRows(const Block& block, Index first, Index count, const Matrix& r, Archive& sums);

  KernelBasis basis_;
  Vector sigmas_;
  std::optional<GradientField> density_;
  Matrix psi_;
  Matrix sides_;
};

extern const Pass kBasisSums;

// G at one of the plan's widths. Only its lower triangle is set.
Operand GramSum(const Archive& sums, Index width);
// Row j is h_j.
Matrix MomentSums(const Archive& sums, const KernelBasis& basis, const Vector& sigmas, Index width);

}  // namespace lsgdr
