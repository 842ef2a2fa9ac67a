#include "predictor/mean.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "predictor/calibration.h"
#include "runtime/require.h"

namespace lsgdr::predictor {

Mean::Mean(const Archive& part, Index inputs, Index classes)
    : intercepts_(part.Array("intercepts", classes > 0 ? classes : Archive::kAny, 1)),
      exponential_(part.Has("exponential")) {
  Require<FormatError>(outputs() > 0, "The model has no outputs.");
  const auto read = [&](const std::string& name) {
    Term term = Term::Read(part.Part(name + "."), inputs, outputs());
    workspace_ = std::max(workspace_, term.workspace());
    return term;
  };
  // Earlier releases had only the first three terms.
  const Matrix& shares =
      part.Array("blend", part.Array("blend").rows() == kLinear ? kLinear : kRoles, 1);
  for (Index role = 0; role < shares.size(); ++role) {
    if (shares(role) == 0) continue;
    terms_.push_back(read(kRoleNames[role]));
    roles_.push_back(static_cast<Role>(role));
  }
  if (classes == 0) return;
  calibration_ = part.Array("calibration", kCalibrationParts, classes);
  if (part.Has("discriminants.weights")) discriminants_ = read("discriminants");
}

const Term& Mean::term(Role role) const {
  const auto found = std::find(roles_.begin(), roles_.end(), role);
  Require<FormatError>(found != roles_.end(), "The model has no term '", kRoleNames[role], "'.");
  return terms_[found - roles_.begin()];
}

void Mean::Write(ConstMatrixView x, double* workspace, MatrixView out) const {
  for (Index i = 0; i < out.rows; ++i) {
    for (Index c = 0; c < out.cols; ++c) out(i, c) = intercepts_(c);
  }
  for (const Term& term : terms_) term.AddValues(x, workspace, out);
  for (Index i = 0; exponential_ && i < out.rows; ++i) out(i, 0) = std::exp(out(i, 0));
  if (classes() == 0) return;
  ToLogOdds(calibration_, out);
  if (discriminants_) discriminants_->AddValues(x, workspace, out);
  ToProbabilities(out);
}

Matrix Mean::Values(const Matrix& x) const {
  Matrix out(x.cols(), outputs());
  Vector work(workspace_ * Term::kMostColumns);
  for (Index first = 0; first < x.cols(); first += Term::kMostColumns) {
    const Index count = std::min(Term::kMostColumns, x.cols() - first);
    Write(ViewOf(x.middleCols(first, count)), work.data(), ViewOf(out).Rows(first, count));
  }
  return out;
}

Matrix Mean::Gradients(const Operand& x, Index output) const {
  Matrix sum = Matrix::Zero(x.rows, x.cols);
  for (const Term& term : terms_) sum += term.Gradients(x, output);
  if (exponential_) sum *= Values(ToEigen(x)).col(0).asDiagonal();
  return sum;
}

}  // namespace lsgdr::predictor
