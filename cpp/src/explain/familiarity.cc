#include "lsgdr/familiarity.h"

#include <cmath>
#include <variant>

#include "data/table.h"
#include "explain/players.h"
#include "familiarity/cloud.h"
#include "model/projection.h"
#include "predictor/inputs.h"
#include "runtime/require.h"

namespace lsgdr {
namespace {

// In widths of the training range. A fresh row of a heavy-tailed column often goes one beyond.
constexpr double kFarWidths = 3;

bool IsFar(const Matrix& ranges, Index column, double value) {
  const double margin = kFarWidths * (ranges(column, 1) - ranges(column, 0));
  return value < ranges(column, 0) - margin || value > ranges(column, 1) + margin;
}

template <typename T>
std::optional<FlaggedCell> FirstFar(const Matrix& ranges, View<const T> x) {
  for (Index i = 0; i < x.rows; ++i) {
    for (Index j = 0; j < x.cols; ++j) {
      if (IsFar(ranges, j, x(i, j))) return FlaggedCell{i, j, false, x(i, j)};
    }
  }
  return std::nullopt;
}

std::optional<FlaggedCell> FirstFar(const Matrix& ranges, SparseView x) {
  for (Index i = 0; i < x.rows; ++i) {
    for (Index at = x.row_starts[i]; at < x.row_starts[i + 1]; ++at) {
      if (IsFar(ranges, x.columns[at], x.values[at]))
        return FlaggedCell{i, x.columns[at], false, x.values[at]};
    }
  }
  return std::nullopt;
}

}  // namespace

struct Familiarity::Parts {
  Parts(const Model& fitted, const Archive& part, ConstMatrixView numbers)
      : model(fitted),
        features(explain::FeaturesOfInputs(model, numbers)),
        inputs(part, model.features(), InputWarps(model.archive(), model.features())),
        cloud(model.archive().Part(familiarity::kPrefix), inputs.count()),
        columns(part.IndicesBelow("columns", model.features())) {
    if (!part.Has("projection")) return;
    projection = part.Array("projection");
    origin = part.Array("origin");
  }

  // Calls visit(row, its standardised inputs).
  template <typename Visit>
  void ForEachRow(const Table& x, const Visit& visit) const {
    Vector values(inputs.count());
    Eigen::Map<Matrix> point(values.data(), values.size(), 1);
    for (Index row = 0; row < x.rows(); ++row) {
      inputs.Read(x, row, point);
      visit(row, values.data());
    }
  }

  // A product's blame goes to the features by the squares of what they add to it.
  Vector BlameOfFeatures(const Table& x, Index row, const Vector& of_inputs) const {
    Vector blame = Vector::Zero(model.features());
    const auto own = static_cast<Index>(columns.size());
    for (Index j = 0; j < own; ++j) blame(columns[j]) = of_inputs(j);
    Matrix cells;
    if (projection.rows() > 0) Gather(x, {row}, Range(blame.size()), cells);
    for (Index p = 0; p < projection.rows(); ++p) {
      const Vector added =
          (cells.transpose() - origin).cwiseProduct(projection.row(p).transpose()).cwiseAbs2();
      blame += of_inputs(own + p) / (added.sum() + 1e-300) * added;
    }
    return blame;
  }

  Model model;
  std::vector<Indices> features;  // Of each of the caller's inputs.
  predictor::Inputs inputs;
  familiarity::Cloud cloud;
  Indices columns;
  Matrix projection;
  Vector origin;
};

bool Familiarity::Suits(const Model& model) { return model.Has(familiarity::kRanges); }

Familiarity::Familiarity(const Model& model, ConstMatrixView inputs) {
  explain::RequireKept(model, Suits(model), "judge how familiar rows are");
  const char* prefix = model.Has("predictor.blend") ? "predictor." : "familiarity.inputs.";
  parts_ = std::make_shared<const Parts>(model, model.archive().Part(prefix), inputs);
}

Index Familiarity::inputs() const { return static_cast<Index>(parts_->features.size()); }

void Familiarity::PValues(const Table& x, MatrixView out) const {
  RequireShapes(x, parts_->model.features(), out, 1);
  parts_->ForEachRow(
      x, [&](Index row, const double* point) { out(row, 0) = parts_->cloud.PValue(point); });
}

void Familiarity::Blame(const Table& x, MatrixView out) const {
  RequireShapes(x, parts_->model.features(), out, inputs());
  parts_->ForEachRow(x, [&](Index row, const double* point) {
    const Vector blame = parts_->BlameOfFeatures(x, row, parts_->cloud.Blame(point));
    const double total = blame.sum() + 1e-300;
    Require(std::isfinite(total), "Row ", row, " of X is so large that its distance overflows.");
    for (Index input = 0; input < inputs(); ++input) {
      out(row, input) = 0;
      for (const Index j : parts_->features[input]) out(row, input) += blame(j) / total;
    }
  });
}

std::optional<FlaggedCell> FindFarCell(const Model& model, const Table& x) {
  if (!Familiarity::Suits(model)) return std::nullopt;
  Require(x.cols() == model.features(), "X has ", x.cols(), " columns, but the model takes ",
          model.features(), ".");
  const Matrix& ranges = model.archive().Array(familiarity::kRanges, model.features(), 2);
  return std::visit([&](auto view) { return FirstFar(ranges, view); }, x.storage());
}

}  // namespace lsgdr
