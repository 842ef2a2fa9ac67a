#include "gradient_learning/inputs.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "data/table.h"
#include "kernels/kernels.h"
#include "linalg/large.h"
#include "linalg/symmetric.h"

namespace lsgdr::gradient_learning {
namespace {

// Data with this many columns for each row is very wide.
constexpr Index kWideRatio = 10;
constexpr Index kTileColumns = 128;

// For x in `unit`s.
Units UnitsOf(const Sample& sample, double unit, bool standardise) {
  const Index responses = sample.classes == 2 ? 1 : std::max(sample.classes, sample.y.cols());
  Units units{unit, 1, Vector::Ones(responses)};
  if (standardise) return units;
  const double y_unit = sample.frame.y_scale.maxCoeff();
  units.gain = y_unit / unit;
  if (sample.classes == 0) units.response_weights = sample.frame.y_scale / y_unit;
  return units;
}

// Puts the centred columns from `first` on into `out`. Returns kernels::Centring's moments.
Matrix CopyCentred(const Table& x, const Indices& rows, const Vector& shares, Index first,
                   Output out) {
  Matrix gathered;
  const auto* doubles = std::get_if<ConstMatrixView>(&x.storage());
  kernels::Strided from{nullptr, 1, out.rows()};
  if (doubles && out.rows() == x.rows()) {
    from = {&(*doubles)(0, first), doubles->row_stride, doubles->col_stride};
  } else {
    Gather(x, rows, Range(out.cols(), first), gathered);
    from.data = gathered.data();
  }
  Matrix moments(3, out.cols());
  kernels::Active().centre(
      {out.rows(), out.cols(), from, shares.data(), out.data(), moments.data()});
  return moments;
}

// Scales a centred column if asked. False if its values need the usual reading, which reports
// those that are not finite, rescales the extreme and sets aside the far.
bool Finish(Eigen::Ref<Vector> column, const double* moments, bool standardise, double& mean,
            double& scale) {
  mean = moments[0];
  const double deviation = std::sqrt(moments[1]);
  const double distance = moments[2];
  if (distance <= 2 * std::numeric_limits<double>::epsilon() * std::abs(mean) &&
      std::abs(mean) < 1e50) {
    column.setZero();
    return true;
  }
  if (!(deviation > 1e-50 && deviation < 1e50)) return false;
  if (distance < kUsualMeanDistance * deviation && HasFarValues(column)) return false;
  if (standardise) column *= 1 / (scale = deviation);
  return true;
}

// Surveying and sampling would copy x several times, which for very wide rows costs more than the
// fit. So they are copied once, and the sample is drawn from their coordinates along the axes.
std::optional<Inputs> ReadWideChunk(const Chunk& chunk, const Schema& schema, bool standardise,
                                    const std::function<void(Index, Index)>& admit,
                                    Context& context) {
  Frame frame = IdentityFrame(schema);
  const Indices rows = BlockReader(chunk, frame, schema.classes, 0).NextRows(chunk.x.rows());
  const auto count = static_cast<Index>(rows.size());
  Vector shares = Vector::Ones(count);
  if (chunk.weights.cols > 0) shares = TakeRows(chunk.weights, rows);
  if (count < SampleOptions().least_rows || !std::isfinite(shares.sum())) return std::nullopt;
  admit(count, schema.features);
  shares /= shares.sum();

  Axes axes;
  axes.basis = LargeMatrix(count, schema.features);
  Matrix gram = Matrix::Zero(count, count);
  for (Index first = 0; first < schema.features; first += kTileColumns) {
    context.Check();
    auto tile = axes.basis.middleCols(first, std::min(kTileColumns, schema.features - first));
    const Matrix moments = CopyCentred(chunk.x, rows, shares, first, tile);
    for (Index j = 0; j < tile.cols(); ++j) {
      if (!Finish(tile.col(j), &moments(0, j), standardise, frame.mean(first + j),
                  frame.scale(first + j)))
        return std::nullopt;
    }
    AddLowerGram(gram, tile);
  }
  Symmetrise(gram);
  if (gram.isZero(0)) return std::nullopt;
  axes.mixture = Whitener(gram, 1e-13).transpose();

  // The rows keep their places, for messages.
  Matrix points = Matrix::Zero(chunk.x.rows(), axes.mixture.rows());
  const Matrix present = Multiply(gram, axes.mixture.transpose());
  for (Index i = 0; i < count; ++i) points.row(rows[i]) = present.row(i);
  const Data narrow(ViewOf(points), Target(chunk.y, schema.classes), chunk.weights, chunk.extras);
  SampleOptions sampling;
  sampling.standardise = false;
  Survey survey = SurveyData(narrow, sampling.least_rows, context);
  CleanSample sample = DrawCleanSample(narrow, survey, sampling, context, FarSearch::kTargets);
  if (!sample.note.code.empty() || sample.x.cols() < points.cols()) return std::nullopt;
  axes.points = std::exchange(sample.x, Matrix(sample.count(), 0)).transpose();
  sample.frame.columns = std::move(frame.columns);
  sample.frame.mean = std::move(frame.mean);
  sample.frame.scale = std::move(frame.scale);
  Units units = UnitsOf(sample, 1, standardise);
  return Inputs{std::move(sample), std::move(units), std::move(axes)};
}

// Empty unless the rows are very wide, dense and in one chunk.
std::optional<Inputs> ReadWide(const Data& data, bool standardise,
                               const std::function<void(Index, Index)>& admit, Context& context) {
  std::optional<Inputs> inputs;
  if (!data.reader() || data.schema().features < kWideRatio * SampleOptions().least_rows)
    return inputs;
  Index chunks = 0;
  data.reader()([&](const Chunk& chunk) {
    const bool suits = ++chunks == 1 && chunk.x.cols() >= kWideRatio * chunk.x.rows() &&
                       !std::holds_alternative<SparseView>(chunk.x.storage());
    inputs =
        suits ? ReadWideChunk(chunk, data.schema(), standardise, admit, context) : std::nullopt;
  });
  return inputs;
}

}  // namespace

Inputs ReadInputs(const Data& data, bool standardise,
                  const std::function<void(Index, Index)>& admit, Context& context) {
  if (std::optional<Inputs> wide = ReadWide(data, standardise, admit, context))
    return std::move(*wide);
  SampleOptions sampling;
  sampling.standardise = standardise;
  Survey survey = SurveyData(data, sampling.least_rows, context);
  admit(survey.rows, survey.frame.scale.size());
  CleanSample sample = DrawCleanSample(data, survey, sampling, context);
  // x is brought to the size of 1, so that its squares cannot overflow. A power of two changes no
  // digits.
  const double unit = standardise ? 1 : std::exp2(std::ilogb(survey.frame.scale.maxCoeff()));
  sample.x *= 1 / unit;
  Units units = UnitsOf(sample, unit, standardise);
  Axes axes = PrincipalAxes(std::exchange(sample.x, Matrix(sample.count(), 0)));
  return {std::move(sample), std::move(units), std::move(axes)};
}

}  // namespace lsgdr::gradient_learning
