#include "predictor/mean.h"

#include <algorithm>
#include <cmath>
#include <string>

#include "predictor/calibration.h"
#include "runtime/require.h"

namespace lsgdr::predictor {

Mean::Mean(const Archive& part, Index inputs, Index classes)
    : classes_(classes),
      intercepts_(part.Array("intercepts", classes > 0 ? classes : Archive::kAny, 1)),
      least_(part.Array("least", outputs(), 1)),
      exponential_(part.Has("exponential")) {
  Require<FormatError>(outputs() > 0, "The model has no outputs.");
  const auto read = [&](const std::string& name) {
    Term term = Term::Read(part.Part(name + "."), inputs, outputs());
    workspace_ = std::max(workspace_, term.workspace());
    return term;
  };
  part.Array("blend", kRoles, 1);
  for (Index role = 0; role < kRoles; ++role) {
    if (!part.Has(std::string(kRoleNames[role]) + ".weights")) continue;
    terms_.push_back(read(kRoleNames[role]));
    roles_.push_back(static_cast<Role>(role));
  }
  while (part.Has(Join("curves", curves_.size(), ".weights"))) {
    const IndexTerm& term =
        curves_.emplace_back(part.Part(Join("curves", curves_.size(), ".")), inputs, outputs());
    workspace_ = std::max(workspace_, term.workspace());
  }
  if (classes > 0 || part.Has("calibration"))
    calibration_ = part.Array("calibration", kCalibrationParts, outputs());
  if (part.Has("discriminants.weights")) discriminants_ = read("discriminants");
}

const Term& Mean::term(Role role) const {
  const auto found = std::find(roles_.begin(), roles_.end(), role);
  Require<FormatError>(found != roles_.end(), "The model has no term '", kRoleNames[role], "'.");
  return terms_[found - roles_.begin()];
}

void Mean::WriteScores(ConstMatrixView x, double* workspace, MatrixView out) const {
  for (Index i = 0; i < out.rows; ++i) {
    for (Index c = 0; c < out.cols; ++c) out(i, c) = intercepts_(c);
  }
  for (const Term& term : terms_) term.AddValues(x, workspace, out);
}

void Mean::WriteLinks(ConstMatrixView x, double* workspace, MatrixView out) const {
  WriteScores(x, workspace, out);
  if (calibration_.size() > 0) ToLogOdds(calibration_, out);
  if (discriminants_) discriminants_->AddValues(x, workspace, out);
  for (const IndexTerm& term : curves_) term.AddValues(x, workspace, out);
}

void Mean::Write(ConstMatrixView x, double* workspace, MatrixView out) const {
  WriteLinks(x, workspace, out);
  if (classes_ > 0) return ToProbabilities(out);
  for (Index i = 0; i < out.rows; ++i) {
    for (Index c = 0; c < out.cols; ++c) {
      if (exponential_) out(i, c) = std::exp(out(i, c));
      if (out(i, c) < least_(c) && std::isfinite(out(i, c))) out(i, c) = least_(c);
    }
  }
}

template <typename Writer>
Matrix Mean::InBatches(const Matrix& x, Writer write) const {
  Matrix out(x.cols(), outputs());
  Vector work(workspace_ * Term::kMostColumns);
  for (Index first = 0; first < x.cols(); first += Term::kMostColumns) {
    const Index count = std::min(Term::kMostColumns, x.cols() - first);
    (this->*write)(ViewOf(x.middleCols(first, count)), work.data(), ViewOf(out).Rows(first, count));
  }
  return out;
}

Matrix Mean::Values(const Matrix& x) const { return InBatches(x, &Mean::Write); }

Matrix Mean::Links(const Matrix& x) const { return InBatches(x, &Mean::WriteLinks); }

Matrix Mean::LinkGradients(const Matrix& x, Index output) const {
  Matrix sum = Matrix::Zero(x.rows(), x.cols());
  for (const Term& term : terms_) sum += term.Gradients(x, output);
  if (calibration_.size() > 0) {
    const auto part = calibration_.col(output);
    const Eigen::ArrayXd bent = part(kBendRate) * InBatches(x, &Mean::WriteScores).col(output);
    sum *= (part(kSlope) + part(kBend) * part(kBendRate) * (1 + bent.square()).rsqrt())
               .matrix()
               .asDiagonal();
  }
  if (discriminants_) sum += discriminants_->Gradients(x, output);
  for (const IndexTerm& term : curves_) sum += term.Gradients(x, output);
  return sum;
}

Matrix Mean::Gradients(const Operand& x, Index output) const {
  const Matrix columns = ToEigen(x);
  const Eigen::ArrayXd means = Values(columns).col(output);
  Eigen::ArrayXd slopes = exponential_ ? means : (means > least_(output)).cast<double>().eval();
  if (classes_ > 0) slopes = means * (1 - means);
  return LinkGradients(columns, output) * slopes.matrix().asDiagonal();
}

}  // namespace lsgdr::predictor
