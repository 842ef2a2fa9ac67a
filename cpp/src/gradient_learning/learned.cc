#include "gradient_learning/learned.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "linalg/symmetric.h"
#include "model/projection.h"
#include "runtime/require.h"

namespace lsgdr::gradient_learning {
namespace {

constexpr Index kBlockColumns = 240;
constexpr Index kStripRows = 24;

// The diagonal over the features of a symmetric matrix that is given over the axes.
Vector FeatureDiagonal(const Axes& axes, const Matrix& symmetric) {
  const Matrix& basis = axes.basis;
  // The lower triangle, doubled, gives the same quadratic form for half the work.
  Matrix lower = 2 * Multiply(axes.mixture.transpose(), Multiply(symmetric, axes.mixture));
  lower.diagonal() /= 2;
  lower.triangularView<Eigen::StrictlyUpper>().setZero();
  Vector diagonal(basis.cols());
  Matrix images(basis.rows(), kBlockColumns);
  for (Index first = 0; first < basis.cols(); first += kBlockColumns) {
    const Index count = std::min(kBlockColumns, basis.cols() - first);
    const auto block = basis.middleCols(first, count);
    // The strip that is not full comes at the top, where it is shortest.
    for (Index end = basis.rows(); end > 0; end -= kStripRows) {
      const Index top = std::max<Index>(end - kStripRows, 0);
      MultiplyInto(images.block(top, 0, end - top, count), lower.block(top, 0, end - top, end),
                   block.topRows(end));
    }
    diagonal.segment(first, count) = images.leftCols(count).cwiseProduct(block).colwise().sum();
  }
  return diagonal.cwiseMax(0);
}

// The count before the steepest fall. Small eigenvalues are raised, to hide falls within the noise.
Index CountDirections(const Vector& eigenvalues) {
  const double floor = 0.02 * eigenvalues(0);
  Index count = 1;
  double steepest = 0;
  for (Index k = 1; k <= eigenvalues.size(); ++k) {
    const double next = k < eigenvalues.size() ? eigenvalues(k) : 0.0;
    const double fall = (eigenvalues(k - 1) + floor) / (next + floor);
    if (fall > steepest) {
      steepest = fall;
      count = k;
    }
  }
  return count;
}

void StoreOuterProduct(const Sample& sample, const Units& units, const Axes& axes,
                       const Learned& learned, const GradientLearningOptions& options,
                       Archive& model) {
  const Spectrum spectrum(learned.outer_product);
  const Vector eigenvalues = spectrum.values.cwiseMax(0);
  const Vector roots = units.gain * eigenvalues.cwiseSqrt();
  Require(roots(0) <= 1e150, "The gradients reach ", roots(0),
          " in the units of X and y, but must be at most 1e150. Use standardize=True.");
  model.Set("gop.roots", roots);
  const Matrix vectors = Multiply(spectrum.vectors.transpose(), axes.mixture);
  model.Set("gop.vectors", vectors);
  const Index components =
      options.components == kAuto ? CountDirections(eigenvalues) : options.components;
  const auto leading = vectors.topRows(std::min(components, eigenvalues.size()));
  const Vector importances = options.importance == Importance::kRkhsNorm
                                 ? FeatureDiagonal(axes, learned.rkhs_product).cwiseSqrt().eval()
                                 : FeatureDiagonal(axes, learned.outer_product);
  SetProjection(model, sample.frame, Multiply(leading, axes.basis).transpose(), components,
                roots.cwiseAbs2(), importances);

  if (sample.classes == 0 && sample.frame.y_mean.size() == 1) {
    const Vector shares = sample.weights / sample.weights.sum();
    const Matrix covariance = Gram(axes.points * shares.cwiseSqrt().eval().asDiagonal());
    model.Set("inverse_regression",
              Multiply(eigenvalues.cwiseSqrt().asDiagonal() * spectrum.vectors.transpose(),
                       Multiply(covariance, axes.mixture)));
  }
}

// A constant column of y has its mean as its offset, and zeros otherwise.
void StoreFunctions(const Sample& sample, const Matrix& mixture, const Learned& learned,
                    Archive& model) {
  const Frame& frame = sample.frame;
  const bool numbers = sample.classes == 0;
  const Index outputs = numbers ? frame.y_mean.size() : learned.offsets.size();
  const Index dimensions = mixture.rows();
  const Index basis_rows = mixture.cols();
  Matrix& values = model.Sum("values", outputs, learned.values.cols());
  Matrix& slopes = model.Sum("slopes", outputs * basis_rows, learned.values.cols());
  Matrix& scales = model.Sum("output_scales", outputs) = Vector::Ones(outputs);
  for (Index k = 0; k < learned.offsets.size(); ++k) {
    const Index output = numbers ? frame.y_columns[k] : k;
    values.row(output) = learned.values.row(k);
    MultiplyInto(slopes.middleRows(output * basis_rows, basis_rows), mixture.transpose(),
                 learned.slopes.middleRows(k * dimensions, dimensions));
    if (numbers) scales(output) = frame.y_scale(k);
  }
  model.Set("offsets", numbers ? frame.y_mean : learned.offsets);
  model.Set("metric", Multiply(learned.metric, mixture));
}

// In place where it can be, since the basis of wide data is as large as the data.
void StoreBasis(const Frame& frame, double unit, Matrix basis, Archive& model) {
  const Vector scales = unit * frame.scale;
  if (!scales.isOnes(0))
    basis.array().rowwise() *= scales.cwiseInverse().eval().transpose().array();
  if (basis.cols() < frame.mean.size()) basis = frame.Expand(basis.transpose()).transpose();
  model.Sum("basis", 0, 0) = std::move(basis);
  model.Set("scales", frame.Expand(scales));
}

}  // namespace

Archive MakeModel(const Sample& sample, const Units& units, Axes axes, const Settings& settings,
                  const Learned& learned, const GradientLearningOptions& options) {
  Archive model =
      NewModel(sample.classes > 0 ? kClassifierKind : kRegressorKind, sample.frame.mean.size());
  model.SetCount("classes", sample.classes);
  StoreOuterProduct(sample, units, axes, learned, options, model);
  StoreFunctions(sample, axes.mixture, learned, model);
  StoreBasis(sample.frame, units.unit, std::move(axes.basis), model);
  model.Set("centres", settings.kernel.centres.transpose());
  model.SetNumber("kernel_width", settings.kernel.width);
  model.SetNumber("bandwidth", settings.bandwidth);
  model.SetNumber("lambda_f", settings.lambda_f);
  model.SetNumber("lambda_gradient", settings.lambda_gradient);
  model.Set("tuning.function", settings.function_trials);
  model.Set("tuning.gradient", settings.gradient_trials);
  model.SetCount("iterations", learned.iterations);
  model.SetCount("converged", learned.converged ? 1 : 0);
  return model;
}

}  // namespace lsgdr::gradient_learning
