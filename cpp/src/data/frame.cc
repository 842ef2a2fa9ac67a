#include "data/frame.h"

#include <algorithm>
#include <functional>

#include "runtime/require.h"

namespace lsgdr {
namespace {

void Rescale(Matrix& values, const Indices& columns, const Vector& mean, const Vector& scale) {
  for (Index j = 0; j < values.cols(); ++j) {
    if (mean(columns[j]) == 0 && scale(j) == 1) continue;
    values.col(j) = (values.col(j).array() - mean(columns[j])) * (1 / scale(j));
  }
}

void ReadSide(const Archive& archive, const std::string& prefix, Indices& columns, Vector& mean,
              Vector& scale) {
  mean = archive.Array(prefix + "mean", Archive::kAny, 1);
  columns = archive.IndicesBelow(prefix + "columns", mean.size());
  scale = archive.Array(prefix + "scale", static_cast<Index>(columns.size()), 1);
  Require<FormatError>(
      (scale.array() > 0).all() && std::adjacent_find(columns.begin(), columns.end(),
                                                      std::greater_equal<>()) == columns.end(),
      "The model's columns must ascend and have positive scales.");
}

}  // namespace

void Frame::Standardise(Matrix& x) const { Rescale(x, columns, mean, scale); }

void Frame::StandardiseTarget(Matrix& y) const { Rescale(y, y_columns, y_mean, y_scale); }

Matrix Frame::Expand(const Operand& rows, double fill) const {
  Matrix expanded = Matrix::Constant(mean.size(), rows.cols, fill);
  for (Index j = 0; j < rows.cols; ++j) {
    for (Index i = 0; i < rows.rows; ++i) expanded(columns[i], j) = rows(i, j);
  }
  return expanded;
}

void Frame::Write(Archive& archive) const {
  archive.SetIndices("frame.columns", columns);
  archive.Set("frame.mean", mean);
  archive.Set("frame.scale", scale);
  archive.SetIndices("frame.y_columns", y_columns);
  archive.Set("frame.y_mean", y_mean);
  archive.Set("frame.y_scale", y_scale);
  archive.SetNumber("frame.weight_scale", weight_scale);
  for (const std::string& name : extras) archive.SetText("frame.extras." + name, "");
}

Frame Frame::Read(const Archive& archive) {
  Frame frame;
  ReadSide(archive, "frame.", frame.columns, frame.mean, frame.scale);
  ReadSide(archive, "frame.y_", frame.y_columns, frame.y_mean, frame.y_scale);
  frame.weight_scale = archive.Number("frame.weight_scale");
  const Archive extras = archive.Part("frame.extras.");
  for (const auto& entry : extras.texts()) frame.extras.insert(entry.first);
  Require<FormatError>(frame.mean.size() == archive.Count("features"),
                       "The model's means do not match its number of features.");
  return frame;
}

}  // namespace lsgdr
