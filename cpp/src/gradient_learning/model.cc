// Predictions and gradients from a fitted model.
#include <algorithm>
#include <cmath>
#include <functional>

#include "gradient_learning/learned.h"
#include "model/projection.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

constexpr Index kEvaluatedRows = 128;

// Calls use(first row, centres x rows of kernel values) for blocks of x's rows.
void ForKernels(const GradientLearningModel& model, const Table& x,
                const std::function<void(Index, const Matrix&)>& use) {
  const Archive& archive = model.archive();
  const Matrix& basis = archive.Array("basis");
  for (Index first = 0; first < x.rows(); first += kEvaluatedRows) {
    Matrix points(basis.rows(), std::min(kEvaluatedRows, x.rows() - first));
    ProjectRows(x, first, model.mean(), ViewOf(basis), ViewOf(points.transpose()));
    // Rows this far out are beyond every kernel's reach, and their squares must not overflow.
    const Matrix z = Multiply(archive.Array("metric"), points.cwiseMax(-1e100).cwiseMin(1e100));
    use(first,
        GaussianKernel(archive.Array("centres"), z.transpose(), archive.Number("kernel_width")));
  }
}

// Calls use(row, the outputs there) for each row of x.
void ForValues(const GradientLearningModel& model, const Table& x,
               const std::function<void(Index, const Vector&)>& use) {
  const Archive& archive = model.archive();
  const Matrix& offsets = archive.Array("offsets");
  const Matrix& scales = archive.Array("output_scales");
  Vector values;
  ForKernels(model, x, [&](Index first, const Matrix& kernels) {
    const Matrix standardised = Multiply(archive.Array("values"), kernels);
    for (Index i = 0; i < kernels.cols(); ++i) {
      values = offsets + scales.cwiseProduct(standardised.col(i));
      Require(values.allFinite(), "The prediction for row ", first + i, " of X overflows.");
      use(first + i, values);
    }
  });
}

double LogSigmoid(double t) { return std::min(t, 0.0) - std::log1p(std::exp(-std::abs(t))); }

}  // namespace

GradientLearningModel::GradientLearningModel(const Model& model)
    : Projection(model), classes_(archive().Count("classes")) {
  const Archive& stored = archive();
  RequireKind(stored, classes_ > 0 ? gradient_learning::kClassifierKind
                                   : gradient_learning::kRegressorKind);
  const Index basis_rows = stored.Array("basis", Archive::kAny, features()).rows();
  const Index dimensions = stored.Array("metric", Archive::kAny, basis_rows).rows();
  const Index centres = stored.Array("centres", Archive::kAny, dimensions).rows();
  const Index expected = classes_ == 0 ? Archive::kAny : classes_ == 2 ? 1 : classes_;
  offsets_ = ViewOf(stored.Array("offsets", expected, 1));
  roots_ = ViewOf(stored.Array("gop.roots", dimensions, 1));
  summary_ = {stored.Number("lambda_f"),     stored.Number("lambda_gradient"),
              stored.Number("kernel_width"), stored.Number("bandwidth"),
              stored.Count("iterations"),    stored.Count("converged", 0, 1) == 1};
  Require<FormatError>(basis_rows > 0 && dimensions > 0 && centres > 0 && outputs() > 0 &&
                           classes_ != 1 && summary_.kernel_width > 0,
                       "The model must have axes, centres, outputs and a positive kernel width.");
  stored.Array("scales", features(), 1);
  stored.Array("gop.vectors", dimensions, basis_rows);
  stored.Array("output_scales", outputs(), 1);
  stored.Array("values", outputs(), centres);
  stored.Array("slopes", outputs() * basis_rows, centres);
  stored.Array("tuning.function", Archive::kAny, 3);
  stored.Array("tuning.gradient", Archive::kAny, 3);
  if (classes_ == 0 && outputs() == 1) stored.Array("inverse_regression", dimensions, basis_rows);
}

void GradientLearningModel::Predict(const Table& x, MatrixView out) const {
  RequireShapes(x, features(), out, classes_ > 0 ? 1 : outputs());
  ForValues(*this, x, [&](Index row, const Vector& values) {
    if (classes_ == 0) {
      for (Index k = 0; k < values.size(); ++k) out(row, k) = values(k);
      return;
    }
    Index code = values(0) > 0 ? 1 : 0;
    if (classes_ > 2) values.maxCoeff(&code);
    out(row) = static_cast<double>(code);
  });
}

void GradientLearningModel::PredictProbabilities(const Table& x, MatrixView out) const {
  Require(classes_ > 0, "The model was fitted to numbers, but probabilities need classes.");
  RequireShapes(x, features(), out, classes_);
  Vector shares(classes_);
  ForValues(*this, x, [&](Index row, const Vector& values) {
    if (classes_ == 2) {
      shares << LogSigmoid(-values(0)), LogSigmoid(values(0));
    } else {
      shares = values.unaryExpr(&LogSigmoid);
    }
    shares = (shares.array() - shares.maxCoeff()).exp();
    shares /= shares.sum();
    for (Index k = 0; k < classes_; ++k) out(row, k) = shares(k);
  });
}

void GradientLearningModel::Gradient(const Table& x, MatrixView out) const {
  RequireShapes(x, features(), out, outputs() * features());
  const Matrix& basis = archive().Array("basis");
  const Matrix& scales = archive().Array("output_scales");
  ForKernels(*this, x, [&](Index first, const Matrix& kernels) {
    const Matrix slopes = Multiply(archive().Array("slopes"), kernels);
    for (Index k = 0; k < outputs(); ++k) {
      Matrix gradients =
          Multiply(slopes.middleRows(k * basis.rows(), basis.rows()).transpose(), basis);
      gradients *= scales(k);
      Require(gradients.allFinite(), "The gradient overflows in the units of X and y.");
      for (Index j = 0; j < features(); ++j) {
        for (Index i = 0; i < gradients.rows(); ++i) {
          out(first + i, k * features() + j) = gradients(i, j);
        }
      }
    }
  });
}

}  // namespace lsgdr
